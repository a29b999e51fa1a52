#pragma once

#include "engine/views/view_query.h"

namespace lakelet::engine::views {

enum class RefreshMode : uint8_t {
  kIfStale,  // leaves a view alone whose tables are as they were, even if it also reads a clock or a file
  kCurrent,
  kFull,
};

struct Refreshed {
  enum class Way : uint8_t { kNone, kIncremental, kRecomputed };

  Way way = Way::kNone;
  std::string reason{};  // for recomputing, as in "it has a subquery"
  RowCounts rows{};

  std::string in_words() const;
};

// Brings the view's transaction up to its sources, and leaves the commit to the caller. The session has the view's time
// zone.
Refreshed refresh(QueryRunner& runner, const std::shared_ptr<Transaction>& view, const ViewQuery& query,
                  RefreshMode mode);

}  // namespace lakelet::engine::views
