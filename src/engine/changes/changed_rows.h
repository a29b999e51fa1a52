#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/scan/table_source.h"
#include "table/changes.h"

namespace duckdb {
class ClientContext;
}

namespace lakelet::engine {

// What a scan's kSequenceColumn says of each row of a feed.
namespace label {
inline constexpr int64_t kTypeMask = 3;     // a ChangeType
inline constexpr int64_t kIsNoCopy = 4;     // an equal row on the other side does not cancel it
inline constexpr int64_t kHasIdentity = 8;  // its row id or record key tells which row it is
inline constexpr int64_t kCommitShift = 4;  // above these lies its commit's place in the range
}  // namespace label

// The rows that a range of commits took out of a table and put into it, as a few scans, however many commits there are.
class ChangedRows {
 public:
  struct Scan {
    enum class Kind : uint8_t {
      kExact,       // each row is a change of its label's type
      kStored,      // each row is a change of the type in kChangeTypeColumn
      kCandidates,  // deletes and inserts, which may turn out to be copies or updates
    };

    TableSource source;  // its files are in the order of their commits
    Kind kind;
    bool has_only_inserts;
  };

  // Throws kNotFound if a file is gone, and kUnsupported if the rows do not fit the columns at the range's end.
  ChangedRows(duckdb::ClientContext& context, const Transaction& table, const FeedRange& range,
              bool uses_stored_changes);

  duckdb::ClientContext& context() const { return context_; }
  // At the end of the range. Each scan starts with its columns.
  const TableMetadata& table() const { return *table_; }
  const std::vector<FeedEntry>& commits() const { return commits_; }
  // There is at least one, so that access to the table is always checked.
  const std::vector<Scan>& scans() const { return scans_; }
  bool empty() const { return is_empty_; }

 private:
  duckdb::ClientContext& context_;
  std::shared_ptr<const TableMetadata> table_;
  std::vector<FeedEntry> commits_;
  std::vector<Scan> scans_;
  bool is_empty_ = false;
};

inline constexpr const char* kChangeTypeColumn = "_change_type";

}  // namespace lakelet::engine
