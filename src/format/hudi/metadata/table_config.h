#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/hudi/table_folder.h"
#include "format/property_values.h"
#include "model/table_metadata.h"

namespace lakelet::hudi {

inline constexpr std::string_view kPropertiesName = "hoodie.properties";
inline constexpr std::string_view kPropertiesBackupName = "hoodie.properties.backup";
// Lies in `.hoodie` from a new table's first write until its properties are there.
inline constexpr std::string_view kCreationMarkName = ".lakelet-creating";

// How a row's partition path follows from its partition fields.
enum class PathRule : uint8_t {
  kValues,     // the fields' values as text
  kTimestamp,  // a time in some format
  kUnknown,
};

// hoodie.properties.
struct TableConfig {
  Properties properties{};  // all of it
  bool is_stored = true;    // otherwise a commit has changed it, and the file is of another time

  int32_t version = 0;
  bool is_merge_on_read = false;
  // Names, with dots between those of nested fields.
  std::vector<std::string> key_fields{};
  std::vector<std::string> ordering_fields{};  // empty where the later write wins
  std::vector<std::string> partition_fields{};

  PathRule path_rule = PathRule::kUnknown;
  bool has_hive_style_paths = false;
  bool has_encoded_paths = false;
  bool drops_partition_columns = false;

  bool has_utc_timeline = false;  // otherwise its instants are in the local zone
  // Relative to `.hoodie`.
  std::string timeline_folder{};
  std::string archive_folder{};

  // From version 8, completed instants carry their completion time, and a log is named for the instant that wrote it.
  // Before, it is named for its slice's base instant, and holds the blocks of many.
  bool has_completion_times() const { return version >= 8; }
  // Empty if it is not set.
  std::string_view property(const std::string& key) const { return text_of(properties, key); }
};

inline constexpr const char* kCodecKey = "hoodie.parquet.compression.codec";
inline constexpr const char* kTargetBytesKey = "hoodie.parquet.max.file.size";

// Whether the location holds a table, sound or damaged.
bool holds_table(const TableFolder& folder);
TableConfig make_config(const TableFolder& folder, Properties properties);
// nullopt if there is no table. Refuses by name a table version or a kind of table that cannot be read.
std::optional<TableConfig> read_config(const TableFolder& folder);

}  // namespace lakelet::hudi
