#pragma once

#include <functional>
#include <optional>
#include <string>

#include "simulation/history.h"

// Random statements on the table t (k, p, v), each with what it must do.
namespace lakelet::simulation {

struct Write {
  static constexpr int64_t kRefused = -1;  // for a key that is there already

  std::string sql{};
  // Gives the number of rows that it changed.
  std::function<int64_t(TableState&)> effect{};
  bool has_count = true;
  bool may_be_refused = false;
  std::optional<int64_t> position{};  // makes it a write that happens once
};

struct Filter {
  std::string sql = "true";
  std::function<bool(const Row&)> holds = [](const Row&) { return true; };
};

Filter draw_filter();
Write draw_write(bool is_keyed);

Write insert_first_rows();
Write append_fresh_rows();
Write insert_once();
Write update(const Filter& filter);
Write restore(int64_t version, const Rows& rows);

}  // namespace lakelet::simulation
