#pragma once

#include <atomic>
#include <duckdb/common/types/data_chunk.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "model/column_view.h"
#include "table/index/definition.h"
#include "table/index/sought_keys.h"

namespace lakelet::index {
class Cache;
}

namespace lakelet::engine {

class ScanPlan;

// A scan's use of an index. The keys come from the scan's filters, or from the side of a join that runs before it.
class IndexLookup {
 public:
  struct Options {
    index::Definition index{};
    bool holds_all_columns = false;
    bool is_for_write = false;
    // The join matches NULL with NULL, which no index has.
    bool matches_nulls = false;
    // With more than these it is cheaper to scan.
    size_t most_keys = 0;
  };

  IndexLookup(duckdb::ClientContext& context, Options options);

  const index::Definition& index() const { return options_.index; }
  // The first columns of `keys` are those of the index. Thread-safe.
  void add_keys(duckdb::DataChunk& keys);
  // Each has a value for every column of the index.
  void add_keys(const std::vector<std::vector<Scalar>>& keys);
  // Once all keys are there: searches the indexes of the scan's files, and leaves it only the rows that they find.
  void narrow(duckdb::ClientContext& context, ScanPlan& scan);
  // For EXPLAIN.
  std::string describe() const;

 private:
  void add_keys(const RowBatch& batch);

  Options options_;
  size_t memory_bytes_;
  std::mutex mutex_;
  std::shared_ptr<index::SoughtKeys> keys_ = std::make_shared<index::SoughtKeys>();
  bool is_sealed_ = false;
  std::atomic<bool> has_given_up_ = false;
};

// The one cache of a database.
index::Cache& index_cache(duckdb::ClientContext& context);
// Before a statement searches indexes through it.
void start_index_search(duckdb::ClientContext& context);

}  // namespace lakelet::engine
