#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec/parquet/encoder.h"
#include "format/group_files.h"
#include "model/file_groups.h"
#include "table/transaction.h"

// What a DataWriter does differently for a table with FileGroups.
namespace lakelet {

// The extra columns in which rows keep their commit time, sequence number and record key. NULL asks for a new one.
std::vector<Field> carried_columns(const TableMetadata& table);
// The extra column that sends a row to a Destination. Other rows start new groups.
Field destination_column();

struct Destination {
  enum class Kind : uint8_t { kNewGroup, kNextBase, kLog };

  Kind kind = Kind::kNewGroup;
  std::string folder{};
  FileSlice slice{};  // the group's present one; of a new group, only the partition
  std::optional<int32_t> bucket{};
};

// Adds the meta columns to rows. Thread-safe.
class GroupRows {
 public:
  // `stored` are those of the table's columns that its files hold. It sets the transaction's last step.
  GroupRows(ObjectStore& store, Transaction& transaction, const TableMetadata& table, const Schema& stored,
            const std::vector<Field>& extra_columns);

  // Of row groups as they are encoded, which lack the meta columns that depend on their file.
  const std::shared_ptr<const parquet::FileSchema>& encoded_schema() const { return encoded_schema_; }
  // `stored` has the stored columns of some rows, and `column_at` gives any other of theirs.
  void encode(parquet::RowGroupEncoder& encoder, RowBatch stored, const std::function<ColumnView(size_t)>& column_at);

 private:
  friend class GroupFile;

  // Begins the commit.
  const std::string& commit_time();

  ObjectStore& store_;
  Transaction& transaction_;
  const TableMetadata& table_;
  GroupFiles& names_;
  std::optional<size_t> first_carried_;
  std::shared_ptr<const parquet::FileSchema> encoded_schema_;
  std::shared_ptr<const parquet::FileSchema> place_schema_;
  std::shared_ptr<const parquet::FileSchema> folder_schema_;  // nullptr unless there are folder columns
  std::shared_ptr<const parquet::FileSchema> file_schema_;

  std::once_flag has_commit_time_;
  std::string commit_time_;
  int64_t writer_number_ = 0;
  std::atomic<int64_t> numbered_rows_ = 0;
};

// A base file or a log. Not thread-safe.
class GroupFile {
 public:
  GroupFile(GroupRows& rows, const Destination& destination);

  // Returns the position of the group's first row in a base file.
  int64_t append(parquet::EncodedRowGroup group);
  // Only to a log.
  void append_deletes(std::span<const std::string> keys);
  int64_t size_bytes() const { return base_ ? base_->size_bytes() : log_bytes_; }
  // The group's slice from now on, with a PendingSlice that counts a base file's rows as inserted.
  FileSlice finish();

 private:
  void append_block(const std::string& block);

  GroupRows& rows_;
  std::string folder_;
  FileSlice slice_;
  std::string path_;
  std::optional<parquet::FileWriter> base_;
  std::unique_ptr<ObjectWriter> log_;
  int64_t log_bytes_ = 0;
};

}  // namespace lakelet
