#include "table/positions.h"

#include "model/restore_marks.h"
#include "model/text.h"

namespace lakelet {
namespace {

std::string mark_of(const std::string& id) { return std::string(kMarkPrefix) + id; }

int64_t time_of(const HistoryEntry& entry) { return entry.timestamp.time_since_epoch().count(); }

}  // namespace

bool RestoreWatch::is_mark(std::string_view id) { return id.starts_with(kMarkPrefix); }

const HistoryEntry* RestoreWatch::entry(size_t age) {
  if (age >= history_.size() && !has_whole_history_ && table_.base()) {
    const size_t wanted = age == 0 ? 1 : 3 * age;
    history_ = table_.log()->history(*table_.base(), wanted);
    has_whole_history_ = history_.size() < wanted;
  }
  return age < history_.size() ? &history_[age] : nullptr;
}

void RestoreWatch::set_position(const std::string& id, int64_t position) {
  table_.set_application_position(id, position);
  const HistoryEntry* newest = entry(0);
  table_.set_application_position(mark_of(id), newest != nullptr ? time_of(*newest) : 0);
}

std::optional<bool> RestoreWatch::is_restored(const std::string& id) {
  const std::optional<int64_t> seen = table_.view()->application_position(mark_of(id));
  if (!seen) return std::nullopt;
  if (seen == kRestoredMark) return true;
  for (size_t age = 0;; ++age) {
    const HistoryEntry* commit = entry(age);
    if (commit == nullptr || time_of(*commit) <= *seen) return false;
    if (equals_ignoring_case(commit->operation, "restore")) return true;
  }
}

void RestoreWatch::note_restore() {
  for (const auto& [id, position] : table_.view()->application_positions()) {
    if (is_mark(id)) table_.set_application_position(id, kRestoredMark);
  }
}

}  // namespace lakelet
