#pragma once

#include <optional>

#include "engine/views/group_state.h"
#include "format/change_feed.h"

namespace lakelet::engine::views {

// What a view's last refresh saw and left. It lies in application positions of that refresh's commit, so two refreshes
// cannot both commit.
class Progress {
 public:
  explicit Progress(Transaction& view);

  int64_t next_generation() const { return stored("generation").value_or(0) + 1; }
  bool has_same_query(const QueryShape& shape) const;
  // Whether anything but the refresh has changed the view's rows since.
  bool was_written() const;
  bool is_at(size_t source, const Transaction& table) const;
  // Throws kNotFound if the source's history does not lead on from there.
  FeedPosition position_in(size_t source, const Transaction& table) const;
  GroupState::Files files_of(size_t grouping) const;

  // After the rows have been written.
  void record(const QueryShape& shape, const std::vector<GroupState::Files>& groupings, bool wrote_rows);

 private:
  struct Since {
    std::unique_ptr<FeedHistory> history;
    FeedPosition position{};
    size_t first = 0;  // the entry that follows it
  };

  std::optional<int64_t> stored(const std::string& name) const;
  void store(const std::string& name, int64_t value);
  void store(const std::string& name, const Transaction& table);
  std::optional<Since> find(const std::string& name, const Transaction& table) const;
  int64_t hash_of_meaning(const QueryShape& shape) const;

  Transaction& view_;
  ApplicationPositions positions_;
};

}  // namespace lakelet::engine::views
