#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lakelet/lakelet.h"

// Loads files into a table, as `lakelet load` does. See docs/loading.md.
namespace lakelet {

struct LoadOptions {
  WriteOptions write{};
  // How the files are read, by the names of load_settings(), such as {"date_order", "dmy"}. A switch takes "true" or
  // "false", and several values go on a line each. What is left out is detected.
  std::map<std::string, std::string> settings{};
};

struct LoadResult {
  Effect effect{};
  bool created_table = false;
  std::vector<Column> columns{};  // of the table, if the load created it
  int64_t files = 0;
  int64_t rows_rejected = 0;
  std::vector<std::string> notes{};  // what was detected or left out, such as a title above the header
};

// One statement, which creates the table if there is none. `table` is a name as SQL spells it. Each of `files` is a
// path, a URI, a folder, a glob, or "-" for standard input.
LoadResult load(Session& session, std::string_view table, const std::vector<std::string>& files,
                const LoadOptions& options = {});

struct LoadSetting {
  std::string name;        // such as "date_order", which is --date-order on the command line
  std::string value_name;  // empty for a switch
  std::string help;
};

const std::vector<LoadSetting>& load_settings();

}  // namespace lakelet
