#include <algorithm>
#include <deque>
#include <set>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/iceberg_format.h"
#include "format/iceberg/metadata_folder.h"
#include "format/iceberg/served/tables.h"
#include "format/iceberg/served/updates.h"
#include "format/iceberg/write/atomic_step.h"
#include "format/iceberg/write/expiry.h"
#include "format/iceberg/write/refusal.h"
#include "storage/location.h"

namespace lakelet::iceberg {
namespace {

using namespace std::chrono_literals;

constexpr int kMostAttempts = 50;
constexpr int kResolveAttempts = 5;
// A VACUUM whose retention ended this recently may have taken the files of a write that is still running.
constexpr int64_t kLongestWriteMs = 3'600'000;
constexpr const char* kFolderProperties[] = {property::kDataPath, property::kMetadataPath, "write.object-storage.path",
                                             "write.folder-storage.path"};

// Normalising leaves the dots in a bucket's key alone, and some object stores follow them.
bool lies_in(const std::string& folder, const std::string& path) {
  return relative_to(folder, path) && (path + '/').find("/../") == std::string::npos;
}

// One table's part of one attempt.
class Attempt {
 public:
  // The files go through the store of `services`, since the table's own keeps to its present location.
  Attempt(const Services& services, const RequestedCommit& commit)
      : table_(table_of(commit.log)),
        files_(services),
        revision_(table_, files_, table_.refresh(), std::make_shared<const Definition>()) {
    const DocumentPtr& parent = revision_.parent->document;
    if (parent && !revision_.parent->read_only_reason.empty()) check_writable(table_, *revision_.parent);
    Document& document = revision_.document;
    document.definition = parent ? parent->definition
                                 : std::make_shared<const Definition>(Definition{
                                       .uuid = services.environment->random_uuid(), .location = table_.location()});
    const std::string before = parent ? to_json(document) : "";
    const std::vector<SnapshotRecordPtr> added = read_request(commit.request, [&](json::Value request) {
      const auto creates = [](json::Value item) { return json::find_text(item, "type") == "assert-create"; };
      if (!parent && std::ranges::none_of(items_of(request, "requirements"), creates))
        refuse(table_, ErrorKind::kNotFound, "it no longer exists.");
      check_requirements(parent.get(), request);
      return apply_updates(document, request);
    });
    revision_.has_changes = to_json(document) != before;
    check_places(added);
    for (const SnapshotRecordPtr& snapshot : added) check_against_vacuum(*snapshot);
    if (!added.empty()) revision_.snapshot = added.back();
    revision_.log_parent();
  }

  Revision& revision() { return revision_; }
  void abandon() { files_.remove_all(); }

  ServedMetadata unchanged() const {
    return {revision_.parent->head.metadata_location, to_json(*revision_.parent->document)};
  }

 private:
  void check_places(const std::vector<SnapshotRecordPtr>& added) const {
    const Definition& definition = revision_.definition();
    const Document* parent = revision_.parent->document.get();
    const std::string location = is_absolute(definition.location) ? normalize_location(definition.location) : "";
    const bool may_move = parent != nullptr && table_.home().authority && !location.empty();
    if (!may_move && (location.empty() || resolve_links(location) != resolve_links(table_.location())))
      refuse(table_, ErrorKind::kUnsupported, "it commits in that folder, so it cannot move. Copy it instead.");
    const auto check = [&](const std::string& path, std::string_view what) {
      if (is_absolute(path) && lies_in(location, normalize_location(path))) return;
      refuse(table_, ErrorKind::kInvalid, "{} must lie inside the table's location, and {} does not.", what, path);
    };
    check(metadata_folder_of(definition), "its metadata");
    for (const char* key : kFolderProperties) {
      const std::string* folder = definition.property(key);
      if (folder != nullptr && (parent == nullptr || text_of(parent->definition->properties, key) != *folder))
        check(*folder, key);
    }
    for (const SnapshotRecordPtr& snapshot : added) check(snapshot->manifest_list, "a manifest list");
    for (const auto files : {&Document::statistics, &Document::partition_statistics}) {
      for (const StatisticsFile& file : revision_.document.*files) {
        if (parent == nullptr || std::ranges::count(parent->*files, file.path, &StatisticsFile::path) == 0)
          check(file.path, "a statistics file");
      }
    }
    if (text_of(definition.properties, kClosedProperty) !=
        (parent != nullptr ? text_of(parent->definition->properties, kClosedProperty) : ""))
      refuse(table_, ErrorKind::kInvalid, "only Lakelet itself sets the property {}.", kClosedProperty);
  }

  // Other engines do not look for the mark that a VACUUM leaves before it deletes orphans.
  void check_against_vacuum(const SnapshotRecord& snapshot) {
    const DocumentPtr& parent = revision_.parent->document;
    const int64_t cutoff = parent ? vacuumed_before_ms(*parent->definition) : 0;
    if (cutoff + kLongestWriteMs < revision_.document.last_updated_ms) return;
    const TableState state{.document = std::make_shared<const Document>(revision_.document)};
    const auto check = [&](const std::string& stored) {
      const std::string path = normalize_location(stored);
      if (!lies_in(table_.location(), path)) return false;
      const std::optional<ObjectInfo> file = table_.services().store->head(path);
      if (file && to_millis(file->modified) > cutoff) return true;
      refuse(table_, ErrorKind::kConflict, "a VACUUM began during this write, and may delete its files. Run it again.");
    };
    check(snapshot.manifest_list);
    const ManifestListPtr list = table_.manifest_list(state, snapshot);
    for (const ManifestFile& listed : *list) {
      if (listed.added_snapshot_id != snapshot.id || !check(listed.path)) continue;
      const ManifestPtr manifest = table_.manifest(state, listed);
      for (const ManifestEntry& entry : manifest->entries) {
        if (entry.status == EntryStatus::kAdded) check(entry.file.path);
      }
    }
  }

  Table& table_;
  NewFiles files_;
  Revision revision_;
};

void check_commits_together(std::span<const RequestedCommit> commits) {
  std::set<std::string> tables;
  for (const RequestedCommit& commit : commits) {
    const Table& table = table_of(commit.log);
    if (!tables.insert(commit.log.identity()).second)
      refuse(table, ErrorKind::kInvalid, "a transaction may name it only once.");
    if (commits.size() == 1 || (table.home().authority && table.home().authority->commits_together())) continue;
    refuse(table, ErrorKind::kUnsupported,
           "it commits in its own folder, so not in one step with other tables. That needs a SQL catalog.");
  }
}

PublishOutcome take_and_resolve(AtomicStep& step, Environment& environment) {
  PublishOutcome outcome = step.take();
  for (int attempt = 0; outcome == PublishOutcome::kUnknown && attempt < kResolveAttempts; ++attempt) {
    environment.sleep(attempt * 100ms);
    try {
      outcome = step.resolve();
    } catch (const Error&) {
      // It stays unknown.
    }
  }
  return outcome;
}

// Any other error would tell the client to delete the files that it has just committed.
ServedMetadata load_after_commit(TableLog& log) {
  try {
    return load_metadata(log).value();
  } catch (const std::exception&) {
    refuse(table_of(log), ErrorKind::kOutcomeUnknown, "the commit has landed, but the table cannot be read now.");
  }
}

}  // namespace

std::optional<ServedMetadata> load_metadata(TableLog& log, bool only_references) {
  const StatePtr state = log.format_name() == iceberg_format().name() ? table_of(log).refresh() : nullptr;
  if (!state) return std::nullopt;
  Document document = *state->document;
  if (only_references) {
    std::set<int64_t> named;
    for (const auto& [name, reference] : document.refs) named.insert(reference.snapshot_id);
    std::erase_if(document.snapshots, [&](const SnapshotRecordPtr& snapshot) { return !named.contains(snapshot->id); });
  }
  return ServedMetadata{state->head.metadata_location, to_json(document)};
}

std::vector<ServedMetadata> commit_requests(const Services& services, std::span<const RequestedCommit> commits) {
  check_commits_together(commits);
  Environment& environment = *services.environment;
  for (int losses = 0; losses < kMostAttempts; ++losses) {
    std::deque<Attempt> attempts;
    std::vector<Revision*> revisions;
    for (const RequestedCommit& commit : commits)
      revisions.push_back(&attempts.emplace_back(services, commit).revision());
    std::vector<ServedMetadata> results;
    // Otherwise all of them commit, so that the requirements of each still hold at that instant.
    if (std::ranges::none_of(revisions, &Revision::has_changes)) {
      for (const Attempt& attempt : attempts) results.push_back(attempt.unchanged());
      return results;
    }
    const Table& first = revisions.front()->table;
    const auto step = first.home().authority ? catalog_step(revisions) : folder_step(*revisions.front());
    const PublishOutcome outcome = take_and_resolve(*step, environment);
    if (outcome == PublishOutcome::kUnknown)
      refuse(first, ErrorKind::kOutcomeUnknown, "the commit may or may not have landed. Load the table to see.");
    if (outcome == PublishOutcome::kLost) {
      for (Attempt& attempt : attempts) attempt.abandon();
      environment.sleep(std::chrono::microseconds(environment.random() % (1000 * (losses + 1))));
      continue;
    }
    try {
      step->tidy();
    } catch (const Error&) {
      // The commit stands.
    }
    for (const RequestedCommit& commit : commits) results.push_back(load_after_commit(commit.log));
    return results;
  }
  refuse(table_of(commits.front().log), ErrorKind::kConflict, "other writers kept committing first. Try again.");
}

}  // namespace lakelet::iceberg
