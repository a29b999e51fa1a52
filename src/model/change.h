#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/environment.h"
#include "model/file_slice.h"
#include "model/history_edit.h"
#include "model/predicate.h"
#include "model/table_metadata.h"

namespace lakelet {

enum class Operation : uint8_t {
  kCreate,
  kReplace,
  kAppend,
  kOverwrite,
  kUpdate,
  kDelete,
  kTruncate,
  kMerge,
  kAlter,
  kRestore,
  kOptimize,
  kReorganize,
  kConvert,
  kClone,
  kPublish,
  kVacuumStart,
  kVacuumEnd,
  kEditHistory,
  kTransaction,  // several statements of different kinds
};

struct RowCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t copied = 0;  // unchanged, but written to a new file

  RowCounts& operator+=(const RowCounts& other);
};

// The keys that a transaction wrote or looked for.
class KeySet {
 public:
  virtual ~KeySet() = default;

  // Holds for every row that has one of the keys, so that most files need not be read.
  virtual Predicate bounds() const = 0;
  // Whether a live row of `files` has one of the keys. Reads the files.
  virtual bool found_in(std::span<const FileSlice> files) const = 0;
};

// What a transaction's writes depend on. A blind append has read nothing.
struct ReadSet {
  std::vector<Predicate> predicates{};
  std::vector<FileSlice> files{};  // that must stay as they are
  std::vector<std::shared_ptr<const KeySet>> keys{};
};

// How far each application has come, by its id. They are recorded in the same commit as its rows.
using ApplicationPositions = std::map<std::string, int64_t, std::less<>>;

// What one commit does to a table.
struct Change {
  Operation operation = Operation::kAppend;
  Properties parameters{};  // shown in the history
  RowCounts rows{};

  std::shared_ptr<const TableMetadata> metadata{};  // from TableLog::adapt; nullptr if it stays
  // New files, or in a restore files that the table held before. Any may have `pending_deletes`.
  std::vector<FileSlice> added{};
  std::vector<FileSlice> removed{};
  // Files that stay, as the snapshot has them but for their `pending_deletes`.
  std::vector<FileSlice> with_new_deletes{};
  // Files that stay, as the snapshot has them but for one more log at the end of their `logs`.
  std::vector<FileSlice> with_new_logs{};
  std::map<std::string, RowCounts> rows_by_file{};  // by path, of the new files and logs of a table with FileGroups
  // If there are any, they cover every changed row, with its kind in a last column `_change_type`.
  std::vector<FileSlice> change_files{};
  bool changes_rows = true;  // false where rows only move between files
  ApplicationPositions positions{};
  // kVacuumStart: files older than this that no version holds are about to be deleted.
  std::optional<std::chrono::microseconds> vacuum_retention{};
  // kRestore: the version whose files the table has after this change, for a format that can just point back to it.
  std::optional<Version> restored{};
  std::optional<history::Edit> history_edit{};  // kEditHistory, where nothing else is set
  bool imports_files = false;                   // `added` are files of another writer's, which may have no field ids

  ReadSet reads{};
};

// In the words that Delta's history has for it.
std::string statement_name(const Change& change);

// What another commit did, as far as conflicts go. A file that got new deletes is in `removed` as it was and in
// `added` as it is. Added files carry all their statistics; removed ones may have only a path.
struct CommittedChange {
  Version version{};
  bool changes_metadata = false;
  bool changes_rows = true;
  std::vector<FileSlice> added{};
  std::vector<FileSlice> removed{};
  std::vector<std::string> applications{};
  std::optional<std::chrono::microseconds> vacuum_retention{};  // set where a vacuum starts
  bool ends_vacuum = false;
};

// One row of a table's history. What the writer did not record is absent.
struct HistoryEntry {
  Version version{};
  Timestamp timestamp{};
  std::string operation{};  // in the format's own words
  std::optional<std::string> user{};
  std::optional<std::string> engine{};
  std::optional<int64_t> rows_inserted{};
  std::optional<int64_t> rows_updated{};
  std::optional<int64_t> rows_deleted{};
  std::optional<int64_t> files_added{};
  std::optional<int64_t> files_removed{};
  Properties parameters{};
  Properties metrics{};
};

}  // namespace lakelet
