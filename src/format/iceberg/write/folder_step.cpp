#include <algorithm>

#include "format/iceberg/metadata_folder.h"
#include "format/iceberg/write/atomic_step.h"
#include "format/iceberg/write/entry_points.h"
#include "format/iceberg/write/refusal.h"
#include "storage/location.h"

namespace lakelet::iceberg {
namespace {

// The name of the next version is also free once it has been deleted as old, or the table has been dropped. Versions
// are deleted oldest first, so a new one counts if its parent is still there afterwards.
class FolderStep final : public AtomicStep {
 public:
  explicit FolderStep(Revision& revision)
      : revision_(revision),
        table_(revision.table),
        store_(*table_.services().store),
        parent_(*revision.parent),
        version_(parent_.folder_version.value_or(0) + 1),
        path_(version_path(table_.location(), version_)),
        json_(revision.to_stored_json()) {}

  PublishOutcome take() override {
    if (parent_.document) {
      const std::optional<ObjectInfo> file = store_.head(parent_.head.metadata_location);
      if (!file || !is_same_state(table_.refresh().get(), &parent_)) return PublishOutcome::kLost;
      parent_tag_ = file->etag;
    } else if (table_.refresh()) {
      return PublishOutcome::kLost;
    }
    const PutOutcome outcome = store_.put_if_absent(path_, json_);
    if (outcome == PutOutcome::kRejected) return PublishOutcome::kLost;
    try {
      return outcome == PutOutcome::kWritten ? confirm() : PublishOutcome::kUnknown;
    } catch (const Error&) {
      return PublishOutcome::kUnknown;
    }
  }

  PublishOutcome resolve() override {
    std::optional<std::string> found = store_.get(path_);
    if (!found && parent_stands()) {
      if (store_.put_if_absent(path_, json_) == PutOutcome::kWritten) return confirm();
      found = store_.get(path_);
    }
    if (found == json_) return confirm();
    return found && parent_stands() ? PublishOutcome::kLost : look_for_snapshot();
  }

  void tidy() override {
    store_.put(version_hint_path(table_.location()), std::to_string(version_));
    if (revision_.old_metadata_files.empty()) return;
    const std::optional<int64_t> newest_old = folder_version_of(revision_.old_metadata_files.back());
    if (!newest_old || newest_old >= parent_.folder_version) return;
    // An earlier commit may have failed to delete its share, or may still be at it.
    std::vector<std::string> paths;
    for (int64_t version = *newest_old; version > 0; --version) {
      const size_t before = paths.size();
      for (const bool gzip : {false, true}) {
        std::string path = version_path(table_.location(), version, gzip);
        if (paths.size() == before && store_.head(path)) paths.push_back(std::move(path));
      }
      if (paths.size() == before) break;
    }
    std::ranges::reverse(paths);
    // An object store deletes a batch in any order, and confirm() counts on a version going before its successor.
    for (const std::string& path : paths) store_.remove({&path, 1});
  }

 private:
  bool parent_stands() const {
    if (!parent_.document) return true;
    const std::optional<ObjectInfo> file = store_.head(parent_.head.metadata_location);
    return file && file->etag == parent_tag_;
  }

  PublishOutcome confirm() const {
    if (parent_stands()) {
      table_.remember(std::make_shared<const Document>(revision_.document), {.metadata_location = path_}, version_);
      return PublishOutcome::kCommitted;
    }
    // Had it been in line, its parent would have gone only after a successor came, and that would outlast it.
    const bool has_successor = store_.head(version_path(table_.location(), version_ + 1)) ||
                               store_.head(version_path(table_.location(), version_ + 1, true));
    if (has_successor || store_.get(path_) != json_) return look_for_snapshot();
    store_.remove({&path_, 1});
    return PublishOutcome::kLost;
  }

  PublishOutcome look_for_snapshot() const {
    const StatePtr newest = table_.refresh();
    const bool is_there = newest && revision_.snapshot && table_.find_snapshot(*newest, revision_.snapshot->id);
    return is_there ? PublishOutcome::kCommitted : PublishOutcome::kUnknown;
  }

  Revision& revision_;
  Table& table_;
  ObjectStore& store_;
  const TableState& parent_;
  int64_t version_;
  std::string path_;
  std::string json_;
  std::string parent_tag_;
};

std::string close_folder(Table& table, const std::optional<std::string>& expected_file) {
  constexpr int kMostAttempts = 100;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const StatePtr state = table.refresh();
    if (!state) refuse(table, ErrorKind::kNotFound, "there is no table there. Check the location.");
    if (!state->folder_version || state->document->definition->property(kClosedProperty) != nullptr)
      return state->head.metadata_location;
    if (expected_file && state->head.metadata_location != expected_file) {
      refuse(table, ErrorKind::kInvalid, "{} is not its newest metadata file. Register {} instead.", *expected_file,
             state->head.metadata_location);
    }
    if (!state->read_only_reason.empty()) check_writable(table, *state);
    NewFiles files(table.services());
    Revision revision(table, files, state, nullptr);
    revision.set_property(kClosedProperty, "true");
    revision.log_parent();
    FolderStep step(revision);
    if (step.take() != PublishOutcome::kCommitted) continue;
    try {
      step.tidy();
    } catch (const Error&) {
    }
  }
  refuse(table, ErrorKind::kConflict, "other writers kept it from being handed to a catalog. Stop them first.");
}

// In a catalog, a copy would write to the original's folder, and its VACUUM would delete the original's files.
void refuse_copy(const Table& table, const TableState& state) {
  const Definition& definition = *state.document->definition;
  const std::string folder = resolve_links(std::string(parent_of(normalize_location(state.head.metadata_location))));
  if (folder == resolve_links(metadata_folder_of(definition)) ||
      relative_to(resolve_links(normalize_location(definition.location)), folder))
    return;
  refuse(table, ErrorKind::kInvalid,
         "it is a copy, whose metadata names the files at {}. Read it with lake_scan(..., relocated := true), and copy "
         "its rows into a new table.",
         definition.location);
}

// A catalog has gone on from the file, and may still hold the table. One higher number proves nothing, since a commit
// that never landed leaves it too.
void refuse_superseded(const Table& table, const std::string& file) {
  const int64_t version = catalog_version_of(file).value_or(INT32_MAX);
  for (const ObjectInfo& other : table.services().store->list(std::string(parent_of(file)), {})) {
    if (catalog_version_of(other.path) <= version + 1) continue;
    refuse(table, ErrorKind::kInvalid,
           "a catalog has committed {} since {}, and VACUUM would delete the files of those commits. Register its "
           "current metadata file; to go back for good, delete the later ones first.",
           file_name_of(other.path), file_name_of(file));
  }
}

}  // namespace

bool is_same_state(const TableState* left, const TableState* right) {
  if (left == nullptr || right == nullptr) return left == right;
  return left->head.metadata_location == right->head.metadata_location &&
         left->document->last_updated_ms == right->document->last_updated_ms &&
         left->document->definition->uuid == right->document->definition->uuid;
}

std::unique_ptr<AtomicStep> folder_step(Revision& revision) { return std::make_unique<FolderStep>(revision); }

std::string hand_over(Table& table) {
  const Home& home = table.home();
  const StatePtr state = table.refresh();
  if (!state) refuse(table, ErrorKind::kNotFound, "there is no table there. Check the location.");
  refuse_copy(table, *state);
  // The folder's newest metadata file may be of a commit that never landed.
  if (home.kind == Home::Kind::kFolder && !state->folder_version) {
    refuse(table, ErrorKind::kInvalid,
           "it belongs to a catalog, and only that knows its current metadata file. To move it, drop it there and give "
           "that file to CALL system.register_table.");
  }
  if (home.kind == Home::Kind::kFolder) return close_folder(table, std::nullopt);
  if (home.kind == Home::Kind::kFile) refuse_superseded(table, home.location);
  if (home.kind == Home::Kind::kCatalog || !folder_version_of(home.location)) return state->head.metadata_location;
  Table folder(table.services(), {.location = table.location()});
  return close_folder(folder, home.location);
}

}  // namespace lakelet::iceberg
