#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/transaction.h"

namespace lakelet {

// A restore takes rows back and leaves positions as they are, so a position may claim rows that are gone. To notice
// that, a mark beside a position holds the time of the newest commit that its application had seen.
class RestoreWatch {
 public:
  explicit RestoreWatch(Transaction& table) : table_(table) {}

  static bool is_mark(std::string_view id);

  void set_position(const std::string& id, int64_t position);
  // Whether any engine has restored the table since the position was set. nullopt for one without a mark.
  std::optional<bool> is_restored(const std::string& id);
  // For a restore: the marks will tell of it even once the history has forgotten it.
  void note_restore();

 private:
  // nullptr past the oldest.
  const HistoryEntry* entry(size_t age);

  Transaction& table_;
  std::vector<HistoryEntry> history_;
  bool has_whole_history_ = false;
};

}  // namespace lakelet
