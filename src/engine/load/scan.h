#pragma once

#include "engine/dialect/sql.h"
#include "engine/load/row_readers.h"

namespace lakelet::engine::load {

// While it lives, query() gives the group's rows in the session. One thread reads them in the order of the files.
class LentScan {
 public:
  explicit LentScan(const GroupScan& scan);
  LentScan(const LentScan&) = delete;
  LentScan& operator=(const LentScan&) = delete;
  ~LentScan();

  static dialect::Sql query();

 private:
  duckdb::ClientContext& context_;
};

}  // namespace lakelet::engine::load
