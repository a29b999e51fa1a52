#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "catalog/catalog.h"
#include "lakelet/writing.h"
#include "table/compaction.h"

// What drivers and workers tell each other. Slices and metadata travel without their `native`, but for a PendingSlice.
namespace lakelet::engine::distributed {

struct TablePin {
  std::string id{};         // of the plan or the job
  std::string time_zone{};  // the driver's, on which filters and casts depend
  TableName name{};
  std::string label{};
  std::string location{};
  std::string format{};
  std::optional<Version> version{};  // absent for a table that the job creates
  TableMetadata table{};
  Predicate filter{};  // that the files of all the tasks might match
};

struct ScanTask {
  TablePin pin{};
  std::vector<std::string> columns{};
  std::string filter{};
  std::vector<FileSlice> files{};
};

struct JobDescription {
  TablePin pin{};
  std::string shared{};  // Committer::share()
  SaveMode mode = SaveMode::kAppend;
  bool changes_metadata = false;
  // The table's, or else an upsert's. With one, parts only set their rows aside, and all those of a key take one route.
  std::vector<FieldId> key{};
  int64_t routes = 0;
  bool meets_stored_rows = false;
};

// Rewrites `groups`, or else writes the rows of `staged` to a table that has only the files `stored`.
struct JobTask {
  JobDescription job{};
  int64_t number = 0;
  std::vector<RewriteGroup> groups{};
  std::optional<std::string> where{};
  std::vector<FieldId> columns{};
  std::vector<FileSlice> staged{};
  std::vector<FileSlice> stored{};
};

// The rows that a part has set aside. Stored files go by key_of, here and below.
struct StagedRows {
  std::vector<FieldId> columns{};
  std::vector<FileSlice> files{};                          // each with its route as its partition
  std::vector<std::pair<std::string, int64_t>> holders{};  // stored files that have some of the keys, and their routes
  std::vector<std::pair<int64_t, int64_t>> links{};        // routes whose files share a key, as other engines allow
};

struct NewDeletes {
  std::string file{};
  std::optional<int64_t> row_count{};
  std::string positions{};
};

struct Report {
  std::string job{};
  std::string attempt{};
  bool is_part = false;
  int64_t number = 0;
  StagedRows staged{};

  RowCounts rows{};
  Properties parameters{};
  std::vector<FileSlice> added{};
  std::vector<std::string> removed{};
  std::vector<NewDeletes> new_deletes{};
  std::vector<std::string> read{};
  std::vector<FileSlice> change_files{};
};

// Lies in the job's folder, so that the driver can delete the files of an attempt that it does not use.
struct WrittenFiles {
  std::vector<std::string> paths{};
};

// For ScanTask, JobDescription, JobTask, Report and WrittenFiles.
template <typename Message>
std::string encode(const Message& message);
// Refuses bytes that are damaged, of another kind of message or of another version of the encoding.
template <typename Message>
Message decode(std::string_view bytes);

// Lays all that travels of `sent` over `table`.
void overlay(TableMetadata& table, const TableMetadata& sent);

}  // namespace lakelet::engine::distributed
