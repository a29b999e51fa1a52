#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

struct ArrowArrayStream;

namespace lakelet {

// Rows of the caller's.
struct ArrowSource {
  // Fills in an Arrow C stream that starts at the first row. Any thread may call it, read the stream and release it.
  std::function<void(ArrowArrayStream*)> open{};
  // Otherwise it is opened once, and serves one statement.
  bool is_repeatable = false;
};

enum class SaveMode { kAppend, kOverwrite, kUpsert };

// Makes a write happen once: a table that has this version of the application, or a later one, is left as it is.
struct ApplicationVersion {
  std::string id{};
  int64_t version = 0;
};

struct WriteOptions {
  SaveMode mode = SaveMode::kAppend;
  std::vector<std::string> key{};  // a new table's primary key, and what an upsert matches by
  bool merge_schema = false;       // adds the columns that the table lacks
  std::optional<ApplicationVersion> application{};

  // For a table that the write creates.
  std::string format{};
  std::vector<std::string> partition_by{};  // columns, or transforms such as "day(ts)"
  std::map<std::string, std::string> properties{};
};

}  // namespace lakelet
