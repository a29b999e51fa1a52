#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/text.h"

namespace lakelet::ingest {

// scheme://user:password@hosts/path?name=value&..., with its parts decoded. A local folder has only `path`.
struct Address {
  std::string text{};   // as given, with its secrets
  std::string shown{};  // without them, for messages
  std::string scheme{};
  std::string user{};
  std::optional<std::string> password{};
  std::string hosts{};  // such as "a:9092,b:9092"
  std::string path{};   // after hosts, without the slash
  // In order, and then those of --option. A source refuses a name that it does not know.
  std::multimap<std::string, std::string> settings{};
};

struct SourceOptions {
  Address address{};
  // Tells this pipeline from others that read the same source, as a replication slot's name must. It is 16 hex digits,
  // from the lake and --into, and so is the same in every run.
  std::string destination_id{};
  std::vector<std::string> key{};       // of --key, which the pipeline puts in place of a Shape's
  std::vector<std::string> excluded{};  // "column" or "table.column"
  std::string period_column{};          // of --snapshot-by
  // Those that --snapshot-by and --partition-by take for dates or timestamps, for a source that has to guess types.
  std::vector<std::string> time_columns{};
  bool keeps_history = false;  // --scd2, under which the changes of one key between two boundaries make one version
  bool has_dead_letters = false;
  std::chrono::milliseconds interval{1000};  // between commits, for a source that paces its own
  bool once = false;
  bool snapshot_only = false;
  // The tables' positions then read as empty. Once a table's new copy is committed, they no longer do.
  bool resnapshot = false;

  // The pipeline leaves these out of any Shape. A source asks only so as not to read them, or refuse their types.
  bool excludes(std::string_view table, std::string_view column) const {
    const std::string qualified = std::string(table) + "." + std::string(column);
    for (const std::string& name : excluded) {
      if (equals_ignoring_case(name, column) || equals_ignoring_case(name, qualified)) return true;
    }
    return false;
  }
};

}  // namespace lakelet::ingest
