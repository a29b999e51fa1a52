#include "table/conflicts.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "model/error.h"
#include "model/format_text.h"
#include "model/pruning.h"
#include "table/evolution.h"
#include "table/pending_files.h"

namespace lakelet {

ConflictCheck::ConflictCheck(TableLog& log, const Snapshot& base, const Change& change, const std::string& label,
                             bool revives_files)
    : log_(log), base_(base), change_(change), label_(label), revives_files_(revives_files), table_(base.metadata()) {
  for (const FileSlice& file : change.removed) touched_.insert(key_of(file));
  for (const FileSlice& file : change.with_new_deletes) touched_.insert(key_of(file));
  for (const FileSlice& file : change.with_new_logs) touched_.insert(key_of(file));
  for (const FileSlice& file : change.reads.files) touched_.insert(key_of(file));

  // The change's reads speak of its own metadata, and the winners' files of the base's.
  std::optional<Evolution> evolution;
  if (change.metadata) evolution.emplace(*table_, *change.metadata);
  const auto watch = [&](Predicate rows, std::shared_ptr<const KeySet> keys) {
    if (rows.kind == Predicate::Kind::kFalse) return;
    watches_.push_back(
        {.rows = evolution ? evolution->restrict_to_unchanged(rows) : std::move(rows), .keys = std::move(keys)});
  };
  watch(Predicate::any_of(change.reads.predicates), nullptr);
  for (const auto& keys : change.reads.keys) watch(keys->bounds(), keys);
}

void ConflictCheck::check(const std::vector<CommittedChange>& winners, std::chrono::microseconds age) {
  if (change_.history_edit) return;  // it is carried out on whatever is newest
  for (const CommittedChange& winner : winners) {
    check_table(winner, age);
    for (const FileSlice& file : winner.removed) {
      if (touched_.contains(key_of(file))) lose_to(winner.version, "changed a file that this write also changes");
    }
    for (Watch& watch : watches_) follow(watch, winner);
  }
  // Searching reads data files, so it comes last, and once for all the winners.
  for (Watch& watch : watches_) {
    const std::vector<FileSlice> suspects = std::exchange(watch.suspects, {});
    if (suspects.empty() || !watch.keys->found_in(suspects)) continue;
    lose_to(winners.back().version, winners.size() == 1
                                        ? "changed a row with one of this write's keys"
                                        : "or one just before it changed a row with one of this write's keys");
  }
}

void ConflictCheck::check_table(const CommittedChange& winner, std::chrono::microseconds age) const {
  if (change_.operation == Operation::kVacuumEnd) {
    // An end names no start, and so must always mean the latest.
    if (winner.vacuum_retention) lose_to(winner.version, "started another VACUUM");
    return;
  }
  if (winner.changes_metadata) lose_to(winner.version, "changed the table's schema, properties or protocol");
  for (const std::string& id : winner.applications) {
    if (change_.positions.contains(id))
      lose_to(winner.version, format_text("came from the same application, '{}'", id));
  }
  if (winner.vacuum_retention && may_lose_files_to(*winner.vacuum_retention, age)) {
    lose_to(winner.version, "started a VACUUM that may delete files of this write");
  }
}

bool ConflictCheck::may_lose_files_to(std::chrono::microseconds retention, std::chrono::microseconds age) const {
  const bool has_new_files = !change_.added.empty() || !change_.with_new_deletes.empty() ||
                             !change_.with_new_logs.empty() || !change_.change_files.empty();
  return revives_files_ || (has_new_files && retention <= age + kClockSkew);
}

// A removed file may come without statistics, so it is recognised by its path.
ConflictCheck::Holders ConflictCheck::take_removed(Watch& watch, const CommittedChange& winner) const {
  if (!winner.removed.empty() && !std::exchange(watch.knows_base, true)) {
    for (FileSlice& file : base_.files({.filter = watch.rows}).files) {
      std::string key = key_of(file);
      watch.holders.try_emplace(std::move(key), Holder{.file = std::move(file)});
    }
  }
  Holders removed;
  for (const FileSlice& file : winner.removed) removed.insert(watch.holders.extract(key_of(file)));
  return removed;
}

void ConflictCheck::follow(Watch& watch, const CommittedChange& winner) const {
  const Holders removed = take_removed(watch, winner);
  bool moves_watched_rows = false;
  for (const auto& [key, holder] : removed) {
    if (holder.is_cleared) continue;
    if (winner.changes_rows) suspect(watch, holder.file, winner);
    moves_watched_rows = true;
  }

  const Pruner pruner(watch.rows, *table_);
  for (const FileSlice& file : winner.added) {
    if (pruner.evaluate(file) == Match::kNone) continue;
    std::string key = key_of(file);
    const auto before = removed.find(key);
    if (winner.changes_rows && (before == removed.end() || !only_lost_rows(before->second.file, file))) {
      // The rows of a file that only got new deletes were judged with the file as it was.
      suspect(watch, file, winner);
    }
    // A suspect that turns out to hold a key ends the check, so it counts as cleared from here on.
    const bool is_cleared = winner.changes_rows || !moves_watched_rows;
    watch.holders.insert_or_assign(std::move(key), Holder{.file = file, .is_cleared = is_cleared});
  }
}

void ConflictCheck::suspect(Watch& watch, const FileSlice& file, const CommittedChange& winner) const {
  if (!watch.keys) lose_to(winner.version, "changed rows that this write may have read");
  watch.suspects.push_back(file);
}

// A restore also swaps a file's deletes, and brings rows back by it.
bool ConflictCheck::only_lost_rows(const FileSlice& before, const FileSlice& after) const {
  if (!before.equality_deletes.empty() || !after.logs.empty() || !before.logs.empty()) return false;
  if (before.position_deletes.empty()) return true;
  if (after.position_deletes.empty()) return false;
  PositionSet revived = log_.read_deletes(before);
  revived.remove_all(log_.read_deletes(after));
  return revived.empty();
}

void ConflictCheck::lose_to(Version version, std::string_view which) const {
  fail(ErrorKind::kConflict,
       "A write to table {} conflicts with another: version {} {}. Nothing was changed; run it again.", label_,
       static_cast<int64_t>(version), which);
}

}  // namespace lakelet
