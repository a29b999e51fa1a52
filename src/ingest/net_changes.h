#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "ingest/steps.h"

namespace lakelet::ingest {

// Which of the rows of one key are needed.
enum class Keep : uint8_t {
  kLast,
  kLastOfEachTransaction,
  kAllFromLastDelete,
};

// A step's rows without those that later ones undo, and with the unchanged values that earlier ones hold. It points
// into the step.
class NetChanges {
 public:
  // The layout's column n is named value(n), and these follow.
  static constexpr const char* kDeleted = "deleted";
  static constexpr const char* kOrder = "arrival";
  static constexpr const char* kTime = "changed_at";  // under --scd2
  static std::string value(size_t column) { return "value" + std::to_string(column); }
  // For each of stored_columns(): whether the value is that of the stored row whose key is in the origin(n).
  static std::string is_stored(size_t column) { return "stored" + std::to_string(column); }
  static std::string origin(size_t column) { return "origin" + std::to_string(column); }

  // Throws for a NULL in the key.
  NetChanges(const Step& step, Keep keep);

  const Schema& schema() const { return schema_; }
  const RowBatch& rows() const { return rows_; }
  const std::vector<size_t>& stored_columns() const { return stored_columns_; }
  bool has_deletes() const { return has_deletes_; }

 private:
  using Numbers = std::vector<uint32_t>;

  void add(std::string name, const Type& type, ColumnView view, const Numbers& selection);
  void add_unchanged(const Step& step, const RowBatch& values, const Numbers& earlier, const Numbers& needed);

  Schema schema_;
  RowBatch rows_;
  std::vector<size_t> stored_columns_;
  bool has_deletes_ = false;
  // What rows_ points to.
  std::deque<Numbers> selections_;
  std::deque<std::vector<uint8_t>> flags_;
};

}  // namespace lakelet::ingest
