#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lakelet {

// What a statement did to a table.
struct Effect {
  std::string action{};              // such as "INSERT" or "CREATE TABLE"
  std::string table{};               // or the view or namespace; may be empty
  std::optional<int64_t> version{};  // absent if nothing was committed
  int64_t rows_inserted = 0;
  int64_t rows_updated = 0;
  int64_t rows_deleted = 0;
  std::string detail{};                 // anything more, in words, such as "12 files rewritten as 1"
  std::vector<std::string> warnings{};  // of what failed after the commit, which stands
  bool is_repeat = false;               // the table had this application's version already, so nothing was written
};

}  // namespace lakelet
