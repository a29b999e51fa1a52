#include "format/iceberg/table.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/face/face.h"
#include "format/iceberg/history/lineage.h"
#include "format/iceberg/manifest/manifest_reader.h"
#include "format/iceberg/metadata/describe.h"
#include "format/iceberg/metadata_folder.h"
#include "format/iceberg/scan/position_deletes.h"
#include "format/iceberg/sized_cache.h"
#include "format/property_values.h"
#include "format/publishing.h"
#include "model/error.h"
#include "model/parallel.h"
#include "storage/confined_store.h"
#include "storage/location.h"

namespace lakelet::iceberg {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;
constexpr size_t kRemoteThreads = 16;
constexpr int64_t kBytesWorthAThread = 128 * 1024;
constexpr size_t kMostDescriptions = 4;
constexpr int kMostVanishings = 10;
constexpr int64_t kFewVersions = 128;

bool has_few_versions(const TableState& state) {
  const Document& document = *state.document;
  const bool deletes_old = flag_of(document.definition->properties, property::kDeletesOldMetadata, false);
  return (deletes_old ? std::ssize(document.metadata_log) : state.folder_version.value_or(0)) <= kFewVersions;
}

std::string folder_of(const Home& home) {
  return home.kind == Home::Kind::kFile ? std::string(parent_of(parent_of(home.location))) : home.location;
}

bool names_folder(const std::string& stored, const std::string& folder) {
  try {
    const std::string location = normalize_location(stored);
    return location == folder || resolve_links(location) == resolve_links(folder);
  } catch (const Error&) {
    return false;  // a scheme that no folder here can have
  }
}

std::string why_read_only(const Home& home, const Definition& definition, bool has_folder_version) {
  if (is_face(definition)) return why_face_is_read_only(definition.properties);
  if (home.kind == Home::Kind::kCatalog) return "";
  if (home.is_relocated) return "It was opened as a relocated copy. Copy its rows into a new table to change them.";
  if (home.kind == Home::Kind::kFile)
    return "It was opened by one of its metadata files. Open it by its folder, or through its catalog.";
  if (!has_folder_version || definition.property(kClosedProperty) != nullptr)
    return "It belongs to a catalog, and so is read-only by location. Open it through that catalog.";
  if (names_folder(definition.location, home.location)) return "";
  return format_text(
      "It is a copy, whose metadata names the files at {}. Read it with lake_scan(..., relocated := true), and copy "
      "its rows into a new table.",
      definition.location);
}

// What a manifest's entries inherit is part of the key.
std::string key_of(const ManifestFile& listed) {
  return format_text("{} {} {} {} {}", listed.path, listed.spec_id, listed.added_snapshot_id, listed.sequence_number,
                     listed.first_row_id.value_or(-1));
}

// Reads a manifest or a manifest list, and completes the causes that `decode` throws.
template <typename Decode>
auto decode_file(Table& table, const TableState& state, std::string_view kind, const std::string& stored,
                 const Decode& decode) {
  const std::string path = state.paths.resolve(stored);
  const std::optional<std::string> bytes = table.services().store->get(path);
  if (!bytes) {
    const bool looks_copied = table.home().kind != Home::Kind::kCatalog && !table.home().is_relocated &&
                              !names_folder(state.document->definition->location, table.location());
    fail(ErrorKind::kNotFound, "The {} {} of the Iceberg table at {} is missing. {}", kind, path, table.location(),
         looks_copied ? "If the table was copied here, read it with lake_scan(..., relocated := true)."
                      : "Its snapshot may have expired; otherwise restore the file from a backup.");
  }
  try {
    return decode(*bytes);
  } catch (const Error& error) {
    fail(error.kind(), "Cannot read the {} {} of the Iceberg table at {}: {}. {}", kind, path, table.location(),
         error.what(),
         error.kind() == ErrorKind::kCorrupt ? "Restore it from a backup, or read an earlier snapshot."
                                             : "Read the table with an engine that supports it.");
  }
}

[[noreturn]] void refuse_encrypted(const Table& table) {
  fail(
      ErrorKind::kUnsupported,
      "The Iceberg table at {} is encrypted, and Lakelet does not support encryption. Use an engine that has its keys.",
      table.location());
}

}  // namespace

struct Table::Memory {
  std::mutex newest_mutex;
  StatePtr newest;
  ObjectInfo newest_file;           // by location only
  std::set<std::string> locations;  // all that the table has had, so that references to them stay valid
  std::atomic<const std::string*> location;

  std::mutex described_mutex;
  std::vector<std::shared_ptr<const TableMetadata>> described;

  SizedCache<Document> documents{16 * kMegabyte};
  SizedCache<ManifestList> lists{8 * kMegabyte};
  SizedCache<Manifest> manifests{192 * kMegabyte};
  SizedCache<DeletedPositions> deletes{128 * kMegabyte};
};

Table::Table(Services services, Home home)
    : services_(std::move(services)), home_(std::move(home)), memory_(std::make_unique<Memory>()) {
  memory_->location = &*memory_->locations.insert(folder_of(home_)).first;
  services_.store = confined_to(services_.store, [this] { return location(); });
}

Table::~Table() = default;

const std::string& Table::location() const { return *memory_->location; }

Paths Table::paths() const {
  if (!home_.is_relocated) return {};
  const std::scoped_lock lock(memory_->newest_mutex);
  return memory_->newest ? memory_->newest->paths : Paths();
}

StatePtr Table::refresh() {
  if (home_.kind == Home::Kind::kCatalog) {
    const std::optional<Head> head = home_.authority->load(home_.id);
    return head ? state_of(*head) : nullptr;
  }
  const std::scoped_lock lock(memory_->newest_mutex);
  StatePtr state = read_by_location();
  if (!state) memory_->newest.reset();
  return state;
}

StatePtr Table::read_by_location() {
  ObjectStore& store = *services_.store;
  if (home_.kind == Home::Kind::kFile) {
    const std::optional<ObjectInfo> file = store.head(home_.location);
    return file ? read_file(*file) : nullptr;
  }
  // A file can be trimmed away between finding it and reading it.
  for (int attempt = 0; attempt < kMostVanishings; ++attempt) {
    const StatePtr known = memory_->newest;
    const bool knows_version = known && known->folder_version;
    // Catalogs leave no hint, and so a table of theirs needs a listing each time.
    std::optional<ObjectInfo> file =
        known && !knows_version ? find_newest_catalog_file(store, location()) : std::nullopt;
    // Probing takes two round trips. Only S3 can leave the manifests out of a listing.
    if (knows_version && location().starts_with("s3://") && has_few_versions(*known))
      file = list_newest_version(store, location(), *known->folder_version);
    if (!file) file = find_newest_version(store, location(), knows_version ? &known->head.metadata_location : nullptr);
    if (!file) file = find_newest_catalog_file(store, location());
    if (!file) return nullptr;
    StatePtr state = read_file(*file);
    if (state && state->folder_version && state->document->definition->property(kClosedProperty) != nullptr) {
      if (const auto successor = find_newest_catalog_file(store, location())) state = read_file(*successor);
    }
    if (state) return state;
  }
  fail(ErrorKind::kUnavailable,
       "The metadata files of the Iceberg table at {} vanish before they can be read. Try again.", location());
}

StatePtr Table::read_file(const ObjectInfo& file) {
  const StatePtr& known = memory_->newest;
  const ObjectInfo& seen = memory_->newest_file;
  if (known && seen.path == file.path && seen.etag == file.etag) return known;
  const std::optional<std::string> json = read_metadata_file(*services_.store, file.path);
  if (!json) return nullptr;
  auto document = std::make_shared<Document>(parse_document(*json, file.path, known ? known->document.get() : nullptr));
  memory_->newest_file = file;
  return adopt(std::move(document), {.metadata_location = file.path},
               home_.kind == Home::Kind::kFolder ? folder_version_of(file.path) : std::nullopt);
}

StatePtr Table::adopt(DocumentPtr document, Head head, std::optional<int64_t> folder_version) {
  const Definition& definition = *document->definition;
  if (home_.kind == Home::Kind::kCatalog)
    memory_->location = &*memory_->locations.insert(normalize_location(definition.location)).first;
  return memory_->newest = std::make_shared<TableState>(
             TableState{.document = std::move(document),
                        .head = std::move(head),
                        .folder_version = folder_version,
                        .paths = home_.is_relocated ? Paths(definition.location, location()) : Paths(),
                        .read_only_reason = why_read_only(home_, definition, folder_version.has_value())});
}

StatePtr Table::state_of(const Head& head) {
  const std::scoped_lock lock(memory_->newest_mutex);
  StatePtr known = memory_->newest;
  if (known && !head.metadata_location.empty() && known->head.metadata_location == head.metadata_location) {
    if (known->head.token == head.token) return known;
    return adopt(known->document, {head.metadata_location, known->head.json, head.token}, std::nullopt);
  }
  Head whole = head;
  if (!whole.json) {
    std::optional<std::string> json =
        read_metadata_file(unconfined(*services_.store), normalize_location(head.metadata_location));
    if (!json) {
      fail(
          ErrorKind::kNotFound,
          "The catalog gives {} as the metadata of table {}.{}, but that file is missing. Restore it from a backup, or "
          "drop the table.",
          head.metadata_location, home_.id.space, home_.id.name);
    }
    whole.json = std::make_shared<std::string>(std::move(*json));
  }
  auto document = std::make_shared<Document>(
      parse_document(*whole.json, head.metadata_location, known ? known->document.get() : nullptr));
  return adopt(std::move(document), std::move(whole), std::nullopt);
}

StatePtr Table::remember(DocumentPtr document, Head head, std::optional<int64_t> folder_version) {
  // Its tag is what tells this file from one of a table that is dropped and made again.
  ObjectInfo file;
  try {
    if (folder_version) file = services_.store->head(normalize_location(head.metadata_location)).value_or(file);
  } catch (const Error&) {
    // The commit has landed, and the next refresh reads the file.
  }
  const std::scoped_lock lock(memory_->newest_mutex);
  if (!file.path.empty()) head.metadata_location = file.path;
  memory_->newest_file = std::move(file);
  return adopt(std::move(document), std::move(head), folder_version);
}

DocumentPtr Table::read_document(const TableState& state, const std::string& stored_path) {
  const std::string key = state.document->definition->uuid + stored_path;
  if (DocumentPtr cached = memory_->documents.find(key)) return cached;
  const std::string path = state.paths.resolve(stored_path);
  const std::optional<std::string> json = read_metadata_file(*services_.store, path);
  if (!json) return nullptr;
  auto document = std::make_shared<const Document>(parse_document(*json, path, state.document.get()));
  memory_->documents.put(key, document, 2 * json->size());
  return document;
}

SnapshotRecordPtr Table::find_snapshot(const TableState& state, int64_t id) {
  SnapshotRecordPtr record = state.document->find_snapshot(id);
  return record ? record : Lineage(*this, state).find(id);
}

ManifestListPtr Table::manifest_list(const TableState& state, const SnapshotRecord& snapshot) {
  if (snapshot.is_encrypted) refuse_encrypted(*this);
  const std::string key = snapshot.manifest_list.empty() ? snapshot.json : snapshot.manifest_list;
  if (ManifestListPtr cached = memory_->lists.find(key)) return cached;
  const auto list = std::make_shared<ManifestList>();
  if (!snapshot.manifest_list.empty()) {
    *list = decode_file(*this, state, "manifest list", snapshot.manifest_list,
                        [&](std::string_view bytes) { return decode_manifest_list(bytes, snapshot); });
  }
  for (const std::string& path : snapshot.manifests) {
    list->push_back(decode_file(*this, state, "manifest", path, [&](std::string_view bytes) {
      return describe_unlisted_manifest(bytes, path, snapshot.id);
    }));
  }
  remember(key, list);
  return list;
}

ManifestPtr Table::manifest(const TableState& state, const ManifestFile& listed) {
  if (listed.key_metadata && !listed.key_metadata->empty()) refuse_encrypted(*this);
  if (ManifestPtr cached = memory_->manifests.find(key_of(listed))) return cached;
  ManifestPtr decoded = decode_file(*this, state, "manifest", listed.path, [&](std::string_view bytes) {
    return std::make_shared<Manifest>(decode_manifest(bytes, listed, *state.document->definition));
  });
  remember(decoded);
  return decoded;
}

std::vector<ManifestPtr> Table::manifests(const TableState& state, std::span<const ManifestFile* const> listed) {
  std::vector<ManifestPtr> result;
  std::vector<size_t> missing;
  int64_t bytes = 0;
  for (const ManifestFile* file : listed) {
    if (result.emplace_back(memory_->manifests.find(key_of(*file)))) continue;
    missing.push_back(result.size() - 1);
    bytes += std::clamp<int64_t>(file->length, 0, kBytesWorthAThread);
  }
  for_each_in_parallel(missing.size(), threads_for(missing.size(), bytes),
                       [&](size_t i) { result[missing[i]] = manifest(state, *listed[missing[i]]); });
  return result;
}

size_t Table::threads_for(size_t files, int64_t bytes) const {
  static const size_t kCores = std::max(std::thread::hardware_concurrency(), 1U);
  if (is_remote(location())) return std::min(files, std::max(kRemoteThreads, kCores));
  return std::clamp<size_t>(static_cast<size_t>(bytes / kBytesWorthAThread), 1, kCores);
}

void Table::remember(const std::string& stored_path, ManifestListPtr list) {
  size_t bytes = stored_path.size() + sizeof(ManifestFile);
  for (const ManifestFile& file : *list)
    bytes +=
        sizeof file + file.path.size() + (file.partitions ? file.partitions->size() * sizeof(PartitionSummary) : 0);
  memory_->lists.put(stored_path, std::move(list), bytes);
}

void Table::remember(ManifestPtr manifest) {
  std::string key = key_of(manifest->listed);
  size_t bytes = sizeof(Manifest) + (2 * key.size());
  for (const ManifestEntry& entry : manifest->entries) {
    const ContentFile& file = entry.file;
    bytes += sizeof entry + file.path.size() + file.referenced_data_file.size() + file.metrics.size_bytes() +
             (file.partition.values.size() * sizeof(Scalar)) + (file.split_offsets.size() * sizeof(int64_t));
  }
  memory_->manifests.put(std::move(key), std::move(manifest), bytes);
}

std::shared_ptr<const Table::DeletedPositions> Table::deleted_positions(const Paths& paths,
                                                                        const ContentFile& deletes) {
  constexpr size_t kBytesOfASet = 256;
  std::string key = deletes.identity();
  if (auto cached = memory_->deletes.find(key)) return cached;
  if (is_confined(*services_.store)) refuse_outside(location(), paths.resolve(deletes.path));
  auto positions = std::make_shared<const DeletedPositions>(read_deleted_positions(services_, paths, deletes));
  size_t bytes = key.size();
  for (const auto& [path, set] : *positions)
    bytes += kBytesOfASet + path.size() + (2 * static_cast<size_t>(set.size()));
  memory_->deletes.put(std::move(key), positions, bytes);
  return positions;
}

std::shared_ptr<const TableMetadata> Table::described(const std::shared_ptr<const Definition>& definition,
                                                      int32_t schema_id) {
  const std::scoped_lock lock(memory_->described_mutex);
  auto& recent = memory_->described;
  for (const auto& table : recent) {
    const NativeTable& native = native_of(*table);
    if (native.definition == definition && native.schema_id == schema_id) return table;
  }
  if (recent.size() == kMostDescriptions) recent.erase(recent.begin());
  return recent.emplace_back(std::make_shared<TableMetadata>(describe(definition, schema_id)));
}

}  // namespace lakelet::iceberg
