#pragma once

#include <memory>
#include <string>

#include "format/change_feed.h"

namespace lakelet::engine {

// Follows a table's columns back through its history, to read the files of any time with them.
class PastColumns {
 public:
  // `label` names the table in messages.
  PastColumns(std::string label, Schema columns) : label_(std::move(label)), columns_(std::move(columns)) {}

  // Over the commit that turned `earlier` into `later`.
  void step_back(const TableMetadata& later, const TableMetadata& earlier, ColumnDescent descent);

  // Metadata with which the files of `past` read as the columns, which come first in its schema. Throws kUnsupported
  // if their values do not fit.
  TableMetadata for_files_of(const TableMetadata& past) const;

 private:
  std::string label_;
  Schema columns_;  // with the stored names and ids of the time reached
};

// Whether files are read alike with the two.
bool reads_alike(const TableMetadata& left, const TableMetadata& right);
// Gives a partition of `past` the types of what for_files_of() made of it.
void widen_partition(Partition& partition, const TableMetadata& past, const TableMetadata& reading);

}  // namespace lakelet::engine
