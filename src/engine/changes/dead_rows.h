#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "table/transaction.h"

namespace duckdb {
class ClientContext;
}

namespace lakelet::engine {

// Turns the deletes of slices into positions. It remembers each file's last answer, so that going through a table's
// commits in order costs only their new deletes.
class DeadRows {
 public:
  DeadRows(duckdb::ClientContext& context, const Transaction& table) : context_(context), table_(table) {}

  // Leaves each slice with `pending_deletes` in place of its stored ones. `metadata` describes them.
  void resolve(std::span<FileSlice* const> slices, const std::shared_ptr<const TableMetadata>& metadata);

 private:
  struct Known {
    std::string identity;
    std::shared_ptr<const PositionSet> dead;
    std::set<std::string> equality_files;
    PositionSet deleted_by_value;  // by those
  };

  std::vector<PositionSet> find_matches(std::vector<FileSlice> slices,
                                        const std::shared_ptr<const TableMetadata>& metadata) const;

  duckdb::ClientContext& context_;
  const Transaction& table_;
  std::map<std::string, Known> known_;  // by the data file's path
};

// For work on so many of the table's files at once.
size_t threads_for_files(duckdb::ClientContext& context, const Transaction& table, size_t files);

}  // namespace lakelet::engine
