#include "engine/changes/changed_rows.h"

#include <duckdb/main/client_context.hpp>

#include "engine/changes/dead_rows.h"
#include "engine/changes/keyed_rows.h"
#include "engine/changes/past_columns.h"
#include "engine/errors.h"
#include "engine/workspace.h"
#include "model/parallel.h"
#include "storage/confined_store.h"
#include "table/past_files.h"

namespace lakelet::engine {
namespace {

using Kind = ChangedRows::Scan::Kind;

constexpr size_t kHeadsWorthAFile = 100;

// Some rows of one slice.
struct Piece {
  FileSlice file;
  size_t commit = 0;
  size_t era = 0;
  ChangeType type = ChangeType::kInsert;
  Kind kind = Kind::kCandidates;
  bool is_marked = false;  // they are those of its `pending_deletes`
  bool is_no_copy = false;
};

// A time in which the table had one definition.
struct Era {
  std::shared_ptr<const TableMetadata> metadata;
  ColumnDescent descent;  // from the one before
};

std::shared_ptr<const PositionSet> without(const std::shared_ptr<const PositionSet>& rows,
                                           const std::shared_ptr<const PositionSet>& others) {
  auto rest = rows ? std::make_shared<PositionSet>(*rows) : std::make_shared<PositionSet>();
  if (others) rest->remove_all(*others);
  return rest;
}

// Boils each commit down as it comes, to what a scan needs of it.
class Gatherer {
 public:
  Gatherer(duckdb::ClientContext& context, const Transaction& table)
      : context_(context), table_(table), dead_rows_(context, table), keyed_rows_(context, table) {}

  void add(FeedCommit commit) {
    if (context_.IsInterrupted()) throw duckdb::InterruptException();
    if (is_confined(*Workspace::of(context_).database().services().store)) refuse_files_outside(commit);
    if (eras.empty() || eras.back().metadata != commit.before)
      eras.push_back({commit.before, ColumnDescent::kByStoredField});
    before_era_ = eras.size() - 1;
    if (commit.after != commit.before || commit.descent != ColumnDescent::kByStoredField)
      eras.push_back({commit.after, commit.descent});
    for (StoredChanges& stored : commit.stored) {
      add_piece({.file = std::move(stored.file),
                 .era = eras.size() - 1,
                 .type = stored.type.value_or(ChangeType::kDelete),
                 .kind = stored.type ? Kind::kExact : Kind::kStored});
    }
    resolve_deletes(commit, &FileChange::before, commit.before);
    resolve_deletes(commit, &FileChange::after, commit.after);
    for (FileChange& change : commit.files) add_change(change, commit);
    ++commits_;
  }

  void finish() {
    std::set<std::string> paths;
    for (const Piece& piece : pieces) paths.merge(paths_of({piece.file}));
    require(paths);
    keyed_rows_.finish();
    std::erase_if(pieces, [](const Piece& piece) { return piece.is_marked && piece.file.pending_deletes->empty(); });
  }

  std::vector<Piece> pieces;  // in the order of their commits
  std::vector<Era> eras;

 private:
  void refuse_files_outside(const FeedCommit& commit) const {
    const std::string& location = table_.log()->location();
    for (const StoredChanges& stored : commit.stored) refuse_outside(location, stored.file);
    for (const FileChange& change : commit.files) {
      if (change.before) refuse_outside(location, *change.before);
      if (change.after) refuse_outside(location, *change.after);
    }
  }

  void require(const std::set<std::string>& paths) const {
    const std::vector<std::string> listed(paths.begin(), paths.end());
    ObjectStore& store = *Workspace::of(context_).database().services().store;
    const size_t threads = threads_for_files(context_, table_, listed.size() / kHeadsWorthAFile);
    for_each_in_parallel(listed.size(), threads, [&](size_t i) {
      if (store.head(listed[i])) return;
      fail(ErrorKind::kNotFound,
           "Cannot read these changes of table {}: the file {} is gone, probably by VACUUM. Start at a later version",
           table_.label(), listed[i]);
    });
  }

  void resolve_deletes(FeedCommit& commit, std::optional<FileSlice> FileChange::* side,
                       const std::shared_ptr<const TableMetadata>& metadata) {
    std::vector<FileSlice*> slices;
    for (FileChange& change : commit.files) {
      if (change.*side && (change.*side)->has_deletes()) slices.push_back(&*(change.*side));
    }
    if (slices.empty()) return;
    try {
      calling_duckdb([&] { dead_rows_.resolve(slices, metadata); });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kNotFound) throw;
      for (const FileSlice* slice : slices) require(paths_of({*slice}));
      throw;
    }
  }

  void add_change(FileChange& change, const FeedCommit& commit) {
    bool is_marked = keyed_rows_.narrow(change, commit);
    const bool is_no_copy = is_marked && change.keys;
    if (change.before && change.after && !commit.after->layout.groups &&
        commit.descent == ColumnDescent::kByStoredField) {
      const auto newly_dead = without(change.after->pending_deletes, change.before->pending_deletes);
      change.after->pending_deletes = without(change.before->pending_deletes, change.after->pending_deletes);
      change.before->pending_deletes = newly_dead;
      is_marked = true;
    }
    const auto add_side = [&](std::optional<FileSlice>& file, size_t era, ChangeType type) {
      if (!file || (!is_marked && file->live_rows() == 0)) return;
      if (is_marked && !commit.after->layout.groups && file->pending_deletes->empty()) return;
      add_piece({.file = std::move(*file),
                 .era = era,
                 .type = type,
                 .kind = commit.is_literal ? Kind::kExact : Kind::kCandidates,
                 .is_marked = is_marked,
                 .is_no_copy = is_no_copy});
    };
    add_side(change.before, before_era_, ChangeType::kDelete);
    add_side(change.after, eras.size() - 1, ChangeType::kInsert);
  }

  void add_piece(Piece piece) {
    piece.commit = commits_;
    piece.file.base.statistics = {};
    if (piece.file.logs.empty()) piece.file.native.reset();
    pieces.push_back(std::move(piece));
  }

  duckdb::ClientContext& context_;
  const Transaction& table_;
  DeadRows dead_rows_;
  KeyedRows keyed_rows_;
  size_t commits_ = 0;
  size_t before_era_ = 0;
};

// For the pieces of one commit. Rows that only leave, or only come, need no comparing.
void label_pieces(std::span<Piece> pieces, const std::vector<Era>& eras) {
  const auto has_candidate = [&](ChangeType type) {
    return std::ranges::any_of(
        pieces, [&](const Piece& piece) { return piece.kind == Kind::kCandidates && piece.type == type; });
  };
  const bool compares = has_candidate(ChangeType::kDelete) && has_candidate(ChangeType::kInsert);
  const bool has_identity = std::ranges::all_of(pieces, [&](const Piece& piece) {
    const TableMetadata& table = *eras[piece.era].metadata;
    return table.layout.groups || (table.rules.row_lineage && piece.file.first_row_id);
  });
  for (Piece& piece : pieces) {
    if (piece.kind == Kind::kCandidates && !compares) piece.kind = Kind::kExact;
    piece.file.sequence_number = static_cast<int64_t>(piece.commit << label::kCommitShift) |
                                 static_cast<int64_t>(piece.type) | (piece.is_no_copy ? label::kIsNoCopy : 0) |
                                 (has_identity ? label::kHasIdentity : 0);
  }
}

// For each era that has pieces, the metadata with which they are read. Eras share it where they can.
std::vector<std::shared_ptr<const TableMetadata>> readings_of(const Gatherer& gathered, PastColumns columns) {
  const std::vector<Era>& eras = gathered.eras;
  std::vector<bool> is_read(eras.size());
  for (const Piece& piece : gathered.pieces) is_read[piece.era] = true;
  std::vector<std::shared_ptr<const TableMetadata>> readings(eras.size());
  std::shared_ptr<const TableMetadata> last;
  for (size_t era = eras.size(); era-- > 0;) {
    if (is_read[era]) {
      TableMetadata reading = columns.for_files_of(*eras[era].metadata);
      if (!last || !reads_alike(*last, reading)) last = std::make_shared<TableMetadata>(std::move(reading));
      readings[era] = last;
    }
    if (era > 0) columns.step_back(*eras[era].metadata, *eras[era - 1].metadata, eras[era].descent);
  }
  return readings;
}

std::shared_ptr<const TableMetadata> with_change_type(TableMetadata table) {
  table.layout.meta_columns.push_back({.name = kChangeTypeColumn,
                                       .type = {TypeKind::kString},
                                       .stored_name = kChangeTypeColumn,
                                       .mapped_names = {kChangeTypeColumn}});
  return std::make_shared<TableMetadata>(std::move(table));
}

}  // namespace

ChangedRows::ChangedRows(duckdb::ClientContext& context, const Transaction& table, const FeedRange& range,
                         bool uses_stored_changes)
    : context_(context),
      commits_(range.history->entries.begin() + static_cast<ptrdiff_t>(range.first),
               range.history->entries.begin() + static_cast<ptrdiff_t>(range.end)) {
  Gatherer gathered(context, table);
  calling_duckdb([&] {
    range.history->read(range.first, range.end, uses_stored_changes,
                        [&](FeedCommit commit) { gathered.add(std::move(commit)); });
    gathered.finish();
  });
  table_ = range.is_open || gathered.eras.empty() ? table.base()->metadata() : gathered.eras.back().metadata;
  std::vector<Piece>& pieces = gathered.pieces;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto end = std::ranges::upper_bound(first, pieces.end(), first->commit, {}, &Piece::commit);
    label_pieces({std::exchange(first, end), end}, gathered.eras);
  }

  const auto readings = readings_of(gathered, {table.label(), table_->schema});
  std::map<std::tuple<std::shared_ptr<const TableMetadata>, Kind, bool>, std::vector<Piece*>> sorted;
  for (Piece& piece : pieces) {
    widen_partition(piece.file.partition, *gathered.eras[piece.era].metadata, *readings[piece.era]);
    sorted[{readings[piece.era], piece.kind, piece.is_marked}].push_back(&piece);
  }
  is_empty_ = sorted.empty();
  if (is_empty_) sorted[{table_, Kind::kExact, false}];
  for (const auto& [key, some] : sorted) {
    const auto& [reading, kind, is_marked] = key;
    std::vector<FileSlice> files;
    for (Piece* piece : some) files.push_back(std::move(piece->file));
    TableSource source =
        source_of_files(table, kind == Kind::kStored ? with_change_type(*reading) : reading, std::move(files));
    source.reads_deleted_rows = is_marked;
    const auto is_insert = [](const Piece* piece) { return piece->type == ChangeType::kInsert; };
    scans_.push_back({std::move(source), kind, std::ranges::all_of(some, is_insert)});
  }
}

}  // namespace lakelet::engine
