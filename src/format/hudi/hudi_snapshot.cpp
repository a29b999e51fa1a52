#include "format/hudi/hudi_snapshot.h"

#include <algorithm>
#include <utility>

#include "format/hudi/metadata/definition.h"
#include "format/hudi/metadata/describe.h"
#include "format/hudi/text_parts.h"
#include "format/hudi/write/provenance.h"

namespace lakelet::hudi {
namespace {

template <typename ByPartition>
int64_t count_all(const ByPartition& lists) {
  size_t count = 0;
  for (const auto& [partition, list] : lists) count += list.size();
  return static_cast<int64_t>(count);
}

}  // namespace

Version version_of(std::string_view time) { return Version{parse_integer(time).value_or(0)}; }

const HudiSnapshot& as_hudi(const TableFolder& folder, const Snapshot& snapshot) {
  const auto* own = dynamic_cast<const HudiSnapshot*>(&snapshot);
  if (own == nullptr) folder.refuse(ErrorKind::kInternal, "it was given another table's snapshot.");
  return *own;
}

HudiSnapshot::HudiSnapshot(TableStatePtr state, std::string newest, const HudiSnapshot* previous)
    : state_(with_config_at(std::move(state), newest)),
      newest_(std::move(newest)),
      carried_(read_carried_state(*state_, newest_)) {
  check_column_names_are_stable(state_->folder(), newest_);
  const std::string_view schema = avro_schema();
  const StoredForm* known = previous != nullptr ? &stored_form_of(*previous->metadata_) : nullptr;
  if (known != nullptr && known->avro_schema == schema && known->definition == carried_.definition &&
      known->config.properties == state_->config().properties) {
    metadata_ = previous->metadata_;
  } else {
    metadata_ = std::make_shared<TableMetadata>(
        describe_table(state_->folder(), state_->config(), schema, carried_.definition));
  }
  if (previous == nullptr) return;
  const std::scoped_lock lock(previous->mutex_);
  earlier_view_ = previous->view_ ? previous->view_ : previous->earlier_view_;
}

ApplicationPositions HudiSnapshot::application_positions() const { return carried_.positions; }

Version HudiSnapshot::version() const { return version_of(newest_); }

std::vector<const Instant*> HudiSnapshot::commits_newest_first() const {
  std::vector<const Instant*> commits = state_->timeline().commits();
  std::erase_if(commits, [&](const Instant* commit) { return commit->time > newest_; });
  std::ranges::reverse(commits);
  return commits;
}

std::string_view HudiSnapshot::avro_schema() const {
  std::vector<const Instant*> instants = commits_newest_first();
  std::ranges::stable_sort(instants, std::greater(), &Instant::completion_time);
  std::string_view of_service;
  for (const Instant* instant : instants) {
    const CommitMetadata& commit = state_->commit(*instant);
    // A delete may record no schema, or that of null.
    if (commit.schema.find('{') == std::string::npos) continue;
    if (!commit.only_moves_rows()) return commit.schema;
    if (of_service.empty()) of_service = commit.schema;
  }
  if (!of_service.empty()) return of_service;
  const std::string_view at_creation = state_->config().property("hoodie.table.create.schema");
  if (at_creation.empty()) {
    state_->folder().refuse(ErrorKind::kNotFound,
                            "neither a commit nor {} gives its columns. Write to it with Hudi first.", kPropertiesName);
  }
  return at_creation;
}

FileView& HudiSnapshot::view() const {
  const std::scoped_lock lock(mutex_);
  if (!view_) view_ = std::make_shared<FileView>(state_, newest_, metadata_, std::exchange(earlier_view_, {}).get());
  return *view_;
}

FileListing HudiSnapshot::files(const FileQuery& query) const {
  FileListing listing = view().files(query.filter);
  state_->footers().refine(listing, query, state_->folder(), *metadata_);
  return listing;
}

std::vector<HistoryEntry> HudiSnapshot::history(std::optional<size_t> limit) const {
  std::vector<const Instant*> instants = commits_newest_first();
  if (limit && *limit < instants.size()) instants.resize(*limit);
  const std::vector<const CommitMetadata*> commits = state_->commits(instants);
  std::vector<HistoryEntry> entries;
  for (size_t i = 0; i < instants.size(); ++i) {
    const Instant& instant = *instants[i];
    const CommitMetadata& commit = *commits[i];
    HistoryEntry entry{.version = version_of(instant.time),
                       .timestamp = to_timestamp(instant.time, state_->config()).value_or(Timestamp{}),
                       .operation = commit.operation,
                       .files_added = count_all(commit.written),
                       .parameters = {{"action", std::string(name_of(instant.action))}}};
    if (!instant.completion_time.empty()) entry.parameters["completion_time"] = instant.completion_time;
    if (instant.action == Action::kReplaceCommit) entry.files_removed = count_all(commit.replaced_groups);
    if (!commit.only_moves_rows()) {
      entry.rows_inserted = commit.inserted;
      entry.rows_updated = commit.updated;
      entry.rows_deleted = commit.deleted;
    }
    add_provenance(commit, entry);
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace lakelet::hudi
