#include "format/delta/log/table_state.h"

#include "format/delta/checkpoint/partial.h"
#include "format/delta/checkpoint/reader.h"
#include "format/delta/log/listing.h"
#include "format/delta/metadata/properties.h"
#include "storage/location.h"

namespace lakelet::delta {
namespace {

ObjectInfo anchor_of(const LogListing& listing, const LogSegment& segment, int64_t version) {
  if (const auto commit = listing.commits.find(version); commit != listing.commits.end()) return commit->second;
  for (const auto& [first, compaction] : listing.compactions) {
    if (compaction.last_version == version) return compaction.file;
  }
  return segment.checkpoint.value().parts.front();
}

void check_available(const TableFolder& folder, const LogListing& listing, int64_t version, int64_t newest) {
  const int64_t oldest = listing.oldest_version().value_or(0);
  if (version >= oldest && version <= newest) return;
  folder.refuse(ErrorKind::kNotFound, "version {} {}. The versions from {} to {} are available.", version,
                version > newest || version < 0 ? "does not exist" : "has expired from the log", oldest, newest);
}

// A checksum or a checkpoint's part is written after its commit, so it gives away that the newest commits were lost.
void check_nothing_follows(const TableFolder& folder, const LogListing& listing, int64_t newest) {
  const auto later = listing.others.upper_bound(newest);
  if (later == listing.others.end() || folder.store().head(folder.commit_path(newest + 1))) return;
  folder.refuse(ErrorKind::kCorrupt,
                "commit {} is missing from its log, which has the later file {}. Restore the commit from a copy, or "
                "delete that file to go on from version {}.",
                newest + 1, file_name_of(later->second.path), newest);
}

std::optional<TableState> replay(const TableFolderPtr& folder, const LogListing& listing,
                                 std::optional<int64_t> wanted) {
  const std::optional<int64_t> newest = listing.newest_version();
  if (!newest) {
    if (listing.empty()) return std::nullopt;
    folder->refuse(ErrorKind::kCorrupt, "its log has no commit and no whole checkpoint. Restore the log from a copy.");
  }
  if (wanted) check_available(*folder, listing, *wanted, *newest);
  if (!wanted) check_nothing_follows(*folder, listing, *newest);
  const int64_t version = wanted.value_or(*newest);

  auto [segment, actions] = open_segment(*folder, listing, version);
  TableState start(folder);
  if (segment.checkpoint) {
    TableDefinition definition;
    definition.protocol = actions.protocol.value();
    definition.metadata = actions.metadata.value();
    start.files = FileSet(
        folder, checkpoint_source(folder, file_action_sources(*segment.checkpoint, actions), std::move(definition)));
  }
  read_actions(*folder, segment.tail, actions);
  TableState state = start.after(std::move(actions), version);
  state.anchor = anchor_of(listing, segment, version);
  return state;
}

std::shared_ptr<const TableMetadata> metadata_after(const TableState& before, Actions& actions,
                                                    std::string_view clustering) {
  if (!before.metadata && (!actions.protocol || !actions.metadata)) {
    if (actions.protocol) check_readable(*before.folder, *actions.protocol);
    before.folder->refuse(ErrorKind::kCorrupt, "its log has no {} action. Restore the log from a copy.",
                          actions.protocol ? "metaData" : "protocol");
  }
  if (!actions.protocol && !actions.metadata && clustering == before.definition().clustering) return before.metadata;
  TableDefinition definition = before.metadata ? before.definition() : TableDefinition();
  if (actions.protocol) definition.protocol = std::move(*actions.protocol);
  if (actions.metadata) definition.metadata = std::move(*actions.metadata);
  definition.clustering = clustering;
  return std::make_shared<TableMetadata>(to_table_metadata(*before.folder, std::move(definition)));
}

}  // namespace

bool TableState::is_anchored() const {
  const std::optional<ObjectInfo> file = folder->store().head(anchor.path);
  return file && file->etag == anchor.etag;
}

TableState TableState::after(Actions actions, int64_t next_version) const {
  TableState next = *this;
  next.version = next_version;
  next.anchor = {};
  if (!actions.transactions.empty()) {
    auto updated = std::make_shared<Transactions>(*transactions);
    for (const TransactionAction& transaction : actions.transactions) (*updated)[transaction.application] = transaction;
    next.transactions = std::move(updated);
  }
  if (!actions.domains.empty()) {
    auto updated = std::make_shared<Properties>(*domains);
    for (const DomainAction& action : actions.domains) {
      (*updated)[action.domain] = action.configuration;
      if (action.removed) updated->erase(action.domain);
    }
    next.domains = std::move(updated);
  }
  next.metadata = metadata_after(*this, actions, text_of(*next.domains, kClusteringDomain));
  next.files = files.apply(std::move(actions.files));
  return next;
}

std::optional<TableState> load_state(const TableFolderPtr& folder, std::optional<int64_t> version) {
  try {
    return replay(folder, list_recent_log(*folder, version), version);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kNotFound) throw;
  }
  // A listing can miss files that come and go while it runs, and the hinted checkpoint can be damaged.
  return replay(folder, list_log(*folder), version);
}

}  // namespace lakelet::delta
