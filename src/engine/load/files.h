#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "codec/text/byte_stream.h"
#include "engine/query_runner.h"

namespace lakelet::engine::load {

struct InputFile {
  std::string path{};
  std::string label{};  // for messages
  // From the folders named column=value on its way. A NULL has no value.
  std::vector<std::pair<std::string, std::optional<std::string>>> folder_values{};
};

// Finds and opens the files of one load. It keeps copies of those that can be read only once, so that it serves every
// run of the statement.
class Files {
 public:
  Files() = default;
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;
  ~Files();

  // In the order of `given`, and by name within a folder or a glob. `hidden` counts what those leave out.
  std::vector<InputFile> find(QueryRunner& runner, const std::vector<std::string>& given, size_t& hidden);
  // The path of a temporary file that has the bytes. Thread-safe.
  std::string keep(text::ByteStream& bytes);

 private:
  std::mutex mutex_;
  std::vector<int> descriptors_;
  std::string standard_input_;
};

// Through DuckDB's file system, which knows what the session may read.
std::unique_ptr<ObjectReader> open_file(duckdb::ClientContext& context, const std::string& path);

}  // namespace lakelet::engine::load
