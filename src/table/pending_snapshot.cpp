#include "table/pending_snapshot.h"

#include <utility>

#include "model/error.h"
#include "model/pruning.h"

namespace lakelet {

PendingSnapshot::PendingSnapshot(Content content) : content_(std::move(content)) {
  if (content_.base && content_.metadata) evolution_.emplace(*content_.base->metadata(), *content_.metadata);
}

Version PendingSnapshot::version() const { return content_.base ? content_.base->version() : Version{}; }

std::shared_ptr<const TableMetadata> PendingSnapshot::metadata() const {
  return content_.metadata ? content_.metadata : content_.base->metadata();
}

FileListing PendingSnapshot::files(const FileQuery& query) const {
  FileListing listing = content_.base ? files_of_base(query) : FileListing{};
  const std::shared_ptr<const TableMetadata> table = metadata();
  const Pruner pruner(query.filter, *table);
  for (const auto& file : content_.files.added) {
    if (pruner.evaluate(*file) == Match::kNone) {
      ++listing.skipped;
    } else {
      listing.files.push_back(*file);
    }
  }
  return listing;
}

FileListing PendingSnapshot::files_of_base(const FileQuery& query) const {
  FileListing listing;
  if (evolution_) {
    FileQuery restricted{.filter = evolution_->restrict_to_unchanged(query.filter), .statistics = query.statistics};
    std::erase_if(restricted.statistics, [&](FieldId field) { return !evolution_->is_unchanged(field); });
    listing = content_.base->files(restricted);
  } else {
    listing = content_.base->files(query);
  }

  const PendingFiles& pending = content_.files;
  if (!pending.removed.empty()) {
    std::erase_if(listing.files, [&](const FileSlice& file) { return pending.removed.contains(key_of(file)); });
  }
  for (FileSlice& file : listing.files) {
    if (const auto found = pending.with_new_deletes.find(key_of(file)); found != pending.with_new_deletes.end()) {
      file.pending_deletes = found->second.pending_deletes;
    }
    if (evolution_ && !content_.replaces_table && !evolution_->carry_forward(file)) {
      fail(ErrorKind::kUnsupported,
           "Table {} cannot be read in the transaction that changed the type of its partition column. Commit first.",
           content_.label);
    }
  }
  return listing;
}

ApplicationPositions PendingSnapshot::application_positions() const {
  ApplicationPositions positions = content_.positions;
  if (content_.base) positions.merge(content_.base->application_positions());
  return positions;
}

}  // namespace lakelet
