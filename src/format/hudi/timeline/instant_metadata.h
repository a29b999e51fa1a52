#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lakelet::avro {
struct Node;
}

// What the timeline's files hold, which is JSON or Avro of one shape. The parsers are for TableFolder::read.
namespace lakelet::hudi {

// In the extraMetadata of each of Lakelet's commits.
inline constexpr const char* kEngineKey = "lakelet.engine";

struct WrittenFile {
  std::string name{};
  int64_t size_bytes = 0;                        // when the commit was done with it
  std::string base_name{};                       // of the base file that a log follows, or empty
  std::optional<int64_t> rows{};                 // of a base file
  bool follows_base = false;                     // it is the next base file of a group that had one
  std::map<std::string, int64_t> change_logs{};  // their sizes, by name
};

struct CommitMetadata {
  std::string operation{};
  std::string schema{};                        // Avro's JSON, or empty
  std::map<std::string, std::string> extra{};  // the entries of extraMetadata whose keys start with "lakelet."
  // By the partition's path.
  std::map<std::string, std::vector<WrittenFile>> written{};
  std::map<std::string, std::vector<std::string>> replaced_groups{};
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;

  bool is_lakelets() const { return extra.contains(kEngineKey); }
  // Empty if it is absent.
  std::string_view entry(const std::string& key) const;
  // Compaction and clustering only move rows, and record whichever schema they started with.
  bool only_moves_rows() const;
};

struct CleanPlan {
  std::string earliest_retained{};  // empty where the cleaner counts versions of files
  std::map<std::string, std::vector<std::string>> file_names{};
};

// The JSON of a file in either encoding. A union's value stands bare.
std::string to_json(std::string_view bytes);
// An Avro file of one record, from JSON of that kind. A member that the JSON lacks is null, or an empty array or map.
std::string to_avro(std::string_view schema_json, std::string_view json);
// The same two for one bare value.
std::string to_json(const avro::Node& type, std::string_view value);
std::string to_avro(const avro::Node& type, std::string_view json);

// The groups that the requested file of a compaction, a clustering or a replace commit names: partition path and id.
std::vector<std::pair<std::string, std::string>> parse_planned_groups(std::string_view bytes);
CommitMetadata parse_commit(std::string_view bytes);
CleanPlan parse_clean_plan(std::string_view bytes);

}  // namespace lakelet::hudi
