#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/snapshot.h"

namespace lakelet {

// In the order in which one commit's changes can be applied.
enum class ChangeType : uint8_t { kDelete, kPreimage, kPostimage, kInsert };

inline constexpr Version kBeforeFirstCommit{-1};

// How far a reader of a table's changes has come.
struct FeedPosition {
  Version version = kBeforeFirstCommit;
  // Tells apart commits that have one version, as after a rollback or in a table that was made again. If it is empty,
  // the last of them is meant.
  std::string mark{};

  bool operator==(const FeedPosition&) const = default;
};

struct FeedEntry {
  FeedPosition position{};
  Timestamp time{};        // as the history has it
  bool is_settled = true;  // otherwise a write that is pending will come before it
};

// One data file or file group on both sides of a commit. It is absent from a side that lacks it.
struct FileChange {
  std::optional<FileSlice> before{};
  std::optional<FileSlice> after{};
  // Where the commit has stored them: the record keys of all the rows that it changed here.
  std::optional<std::vector<std::string>> keys{};
  // Each log is one commit's and means the same without the others.
  bool has_separate_logs = false;
};

// Changed rows that a commit has stored as such.
struct StoredChanges {
  FileSlice file{};
  std::optional<ChangeType> type{};  // if absent, each row has it in a further column, `_change_type`
};

// How the columns after a commit follow from those before it.
enum class ColumnDescent : uint8_t {
  kByStoredField,
  kByName,      // the table was replaced
  kByPosition,  // every row was copied to rename a column
};

// One that only moves rows has neither `files` nor `stored`.
struct FeedCommit {
  // These describe the files of each side. `stored` goes with `after`.
  std::shared_ptr<const TableMetadata> before{};
  std::shared_ptr<const TableMetadata> after{};
  ColumnDescent descent = ColumnDescent::kByStoredField;
  std::vector<FileChange> files{};
  std::vector<StoredChanges> stored{};
  // The format's own feed has each row that left as a delete and each that came as an insert, even if they are equal.
  bool is_literal = false;
};

// The last commits of a table, in the order in which they took effect.
class FeedHistory {
 public:
  virtual ~FeedHistory() = default;

  // Hands over the commits of the entries from `first` up to but not including `end`, in order. Throws kNotFound where
  // what a commit did can no longer be told.
  virtual void read(size_t first, size_t end, bool uses_stored_changes,
                    const std::function<void(FeedCommit)>& consume) = 0;

  std::vector<FeedEntry> entries;
  bool starts_at_creation = false;
};

// With neither, it is the table's first commit.
struct FeedStart {
  std::optional<Version> version{};
  std::optional<Timestamp> time{};
};

class ChangeFeed {
 public:
  virtual ~ChangeFeed() = default;

  // Up to `newest`, and back to `start` or further, as far as the table remembers. For a time it has a commit before
  // it.
  virtual std::unique_ptr<FeedHistory> history(const SnapshotPtr& newest, const FeedStart& start) const = 0;
  // In a table with FileGroups: a guess at the text of each of the columns that made a record key, or else nothing.
  virtual std::vector<std::string_view> split_key(const Schema& /*columns*/, std::string_view /*key*/) const {
    return {};
  }
};

}  // namespace lakelet
