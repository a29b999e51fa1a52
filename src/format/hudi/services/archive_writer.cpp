#include "format/hudi/services/archive_writer.h"

#include <algorithm>

#include "codec/avro/container.h"
#include "codec/parquet/encoder.h"
#include "format/hudi/log/new_blocks.h"
#include "format/hudi/services/schemas.h"
#include "format/hudi/services/stored_files.h"
#include "format/hudi/text_parts.h"
#include "format/hudi/timeline/instant_metadata.h"
#include "format/json_writer.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

// Hudi's defaults. A reader that took an earlier manifest can still read its files.
constexpr size_t kFilesInLevel = 10;
constexpr int64_t kKeptManifests = 3;
// A question about one instant reads all of its file.
constexpr int64_t kMostMergedBytes = int64_t{32} << 20;
constexpr int64_t kRowGroupBytes = int64_t{16} << 20;

// The archive from table version 8.
class LevelWriter {
 public:
  LevelWriter(const TableFolder& folder, const TableConfig& config)
      : folder_(folder),
        config_(config),
        home_(folder.meta_path(config.archive_folder)),
        manifest_(read_archive_manifest(folder, config)) {}

  void add(const std::vector<ArchivedInstant>& instants) {
    const ArchivePart part = part_named(instants.front().instant.time, instants.back().instant.time, 0);
    // An archival that died before it deleted the instants has written this very file.
    if (is_listed(part)) return;
    write(part, instants);
    for (int64_t level = 0; merge(level);) ++level;
    publish();
    remove_unlisted(kKeptManifests);
  }

  void edit(const std::string& last, const ArchiveEdit& change) {
    for (const ArchivePart& part : std::vector(manifest_.parts)) {
      if (part.first > last) continue;
      std::vector<ArchivedInstant> instants = read_archive_part(folder_, part, true);
      bool is_changed = false;
      for (ArchivedInstant& row : instants) {
        std::string bytes = row.metadata;
        if (row.instant.time <= last) change(row, bytes);
        is_changed = std::exchange(row.metadata, bytes) != bytes || is_changed;
      }
      if (!is_changed) continue;
      // Readers know a file's size by its name, so it takes another.
      ArchivePart edited = part;
      while (is_listed(edited)) edited = part_named(part.first, part.last, edited.number + 1);
      write(edited, instants);
      std::erase_if(manifest_.parts, [&](const ArchivePart& at) { return at.file.path == part.file.path; });
      publish();
    }
    if (manifest_.version > 0) remove_unlisted(1);
  }

 private:
  using Consumer = std::function<void(const RowBatch&)>;

  ArchivePart part_named(const std::string& first, const std::string& last, int64_t level) const {
    return {.file = {.path = child_of(home_, format_text("{}_{}_{}.parquet", first, last, level))},
            .first = first,
            .last = last,
            .number = level};
  }

  bool is_listed(const ArchivePart& part) const {
    return std::ranges::any_of(manifest_.parts, [&](const ArchivePart& at) { return at.file.path == part.file.path; });
  }

  void write(ArchivePart part, const std::function<void(const Consumer&)>& produce) {
    remove_files(folder_, {part.file.path});
    const auto file_schema = parquet::make_file_schema(schema_, {});
    parquet::FileWriter file(file_schema, folder_.store(), part.file.path);
    parquet::RowGroupEncoder encoder(file_schema);
    produce([&](const RowBatch& batch) {
      encoder.append(batch);
      if (encoder.buffered_bytes() >= kRowGroupBytes) file.append(encoder.finish());
    });
    if (encoder.rows() > 0) file.append(encoder.finish());
    part.file.size_bytes = file.finish().size_bytes;
    manifest_.parts.push_back(std::move(part));
    std::ranges::stable_sort(manifest_.parts, {}, &ArchivePart::last);
  }

  void write(const ArchivePart& part, const std::vector<ArchivedInstant>& instants) {
    BatchBuilder rows(schema_);
    for (const ArchivedInstant& row : instants) {
      rows.column("instantTime").append_string(row.instant.time);
      rows.column("completionTime").append_string(row.instant.completion_time);
      rows.column("action").append_string(name_of(row.instant.action));
      if (!row.metadata.empty()) rows.column("metadata").append_string(row.metadata);
      if (!row.plan.empty()) rows.column("plan").append_string(row.plan);
      rows.column("version").append_int(1);
      rows.end_row();
    }
    write(part, [&](const Consumer& consume) { consume(rows.batch()); });
  }

  // Makes one file of the next level out of a level that is full.
  bool merge(int64_t level) {
    std::vector<ArchivePart> sources;
    int64_t bytes = 0;
    for (const ArchivePart& part : manifest_.parts) {
      if (part.number != level) continue;
      sources.push_back(part);
      bytes += part.file.size_bytes;
    }
    if (sources.size() < kFilesInLevel || bytes > kMostMergedBytes) return false;
    const ArchivePart merged =
        part_named(std::ranges::min(sources, {}, &ArchivePart::first).first, sources.back().last, level + 1);
    if (is_listed(merged)) return false;
    write(merged, [&](const Consumer& consume) {
      for (const ArchivePart& source : sources) folder_.services.parquet_reader->read(source.file, schema_, consume);
    });
    std::erase_if(manifest_.parts, [&](const ArchivePart& part) { return part.number == level; });
    return true;
  }

  void replace(std::string_view name, std::string_view bytes) const {
    if (!is_remote(home_)) folder_.remove(child_of(home_, format_text(".{}.crc", name)));
    folder_.store().put(child_of(home_, name), bytes);
  }

  void publish() {
    JsonWriter out;
    out.begin_object().key("files").begin_array();
    for (const ArchivePart& part : manifest_.parts) {
      out.begin_object().key("fileName").string(file_name_of(part.file.path));
      out.key("fileLen").number(part.file.size_bytes).end_object();
    }
    ++manifest_.version;
    replace(format_text("{}{}", kArchiveManifestPrefix, manifest_.version), out.end_array().end_object().take());
    replace(kArchiveVersionName, std::to_string(manifest_.version));
  }

  void remove_unlisted(int64_t kept_manifests) const {
    std::set<std::string> listed;
    for (int64_t back = 0; back < kept_manifests; ++back) {
      const auto kept = back == 0 ? manifest_ : read_archive_manifest(folder_, config_, manifest_.version - back);
      if (!kept) break;
      for (const ArchivePart& part : kept->parts) listed.insert(part.file.path);
    }
    std::vector<std::string> paths;
    for (const ObjectInfo& file : folder_.store().list(home_, {})) {
      const std::string_view name = file_name_of(file.path);
      const std::optional<int64_t> version = name.starts_with(kArchiveManifestPrefix)
                                                 ? parse_integer(name.substr(kArchiveManifestPrefix.size()))
                                                 : std::nullopt;
      if (version ? *version <= manifest_.version - kept_manifests
                  : name.ends_with(".parquet") && !listed.contains(file.path)) {
        paths.push_back(file.path);
      }
    }
    if (!paths.empty()) remove_files(folder_, paths);
  }

  const TableFolder& folder_;
  const TableConfig& config_;
  std::string home_;
  Schema schema_ = archive_part_schema();
  ArchiveManifest manifest_;
};

std::string log_record(const avro::Node& type, const Instant& instant, Action action, State state,
                       std::string_view content) {
  JsonWriter out;
  out.begin_object().key("commitTime").string(instant.time).key("actionType").string(name_of(action));
  out.key("actionState").string(state == State::kCompleted ? "COMPLETED" : "REQUESTED").key("version").number(1);
  out.key("stateTransitionTime").string(instant.time);
  const std::string_view field = archive_log_field(action, state);
  if (!field.empty() && !content.empty()) out.key(field).raw(to_json(content));
  return to_avro(type, out.end_object().take());
}

void add_log(const TableFolder& folder, const TableConfig& config, const std::vector<ArchivedInstant>& instants) {
  const std::string schema_json = archive_entry_schema();
  const avro::Schema schema(schema_json);
  std::vector<std::string> records;
  for (const ArchivedInstant& row : instants) {
    const Instant& instant = row.instant;
    const Action requested =
        instant.plan_path.ends_with(".compaction.requested") ? Action::kCompaction : instant.action;
    folder.parse(instant.path, [&] {
      records.push_back(log_record(schema.root(), instant, requested, State::kRequested, row.plan));
      records.push_back(log_record(schema.root(), instant, instant.action, State::kCompleted, row.metadata));
    });
  }
  const std::vector<ArchivePart> logs = list_archive_logs(folder, config);
  const std::string name = format_text("{}{}_1-0-1", kArchiveLogPrefix, logs.empty() ? 1 : logs.back().number + 1);
  folder.store().put(child_of(folder.meta_path(config.archive_folder), name),
                     avro_block(instants.back().instant.time, schema_json, records));
}

}  // namespace

void add_to_archive(const TableFolder& folder, const TableConfig& config,
                    const std::vector<ArchivedInstant>& instants) {
  if (config.has_completion_times()) return LevelWriter(folder, config).add(instants);
  add_log(folder, config, instants);
}

void edit_archive(const TableFolder& folder, const TableConfig& config, const std::string& last,
                  const ArchiveEdit& edit) {
  if (config.has_completion_times()) return LevelWriter(folder, config).edit(last, edit);
  for (const ArchivePart& log : list_archive_logs(folder, config)) {
    const std::string stored = folder.store().get(log.file.path).value_or("");
    std::string bytes = stored;
    for (const ArchivedInstant& row : read_archive_log(folder, log)) {
      if (row.instant.time <= last) edit(row, bytes);
    }
    if (bytes == stored) continue;
    if (!is_remote(folder.location))
      folder.remove(child_of(parent_of(log.file.path), format_text(".{}.crc", file_name_of(log.file.path))));
    folder.store().put(log.file.path, bytes);
  }
}

}  // namespace lakelet::hudi
