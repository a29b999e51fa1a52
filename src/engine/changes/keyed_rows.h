#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "format/change_feed.h"
#include "table/transaction.h"

namespace duckdb {
class ClientContext;
}

namespace lakelet::engine {

// Narrows the two slices of a file group to the rows of the record keys that a commit changed. Each base file is
// searched once for the keys of many commits, through its index where it has one.
class KeyedRows {
 public:
  KeyedRows(duckdb::ClientContext& context, const Transaction& table) : context_(context), table_(table) {}

  // False if the commit does not tell its keys, or has too many. Otherwise both slices get `pending_deletes`, which
  // name those rows once finish() has run.
  bool narrow(FileChange& change, const FeedCommit& commit);
  void finish();

 private:
  using Keys = std::unordered_set<std::string>;
  using Marks = std::shared_ptr<PositionSet>;

  struct Search {
    DataFile base;
    std::shared_ptr<const TableMetadata> metadata;
    std::vector<Field> key;
    std::unordered_map<std::string, std::vector<PositionSet*>> marks_by_key;
    std::vector<std::pair<Marks, std::vector<int64_t>>> records;  // the numbers of those in each slice's logs
  };

  // Gives the fields of the key, unless no block counts.
  std::vector<Field> read_log_keys(const FileSlice& slice, const TableMetadata& metadata,
                                   const std::function<void(std::string_view key, size_t block)>& visit) const;
  bool read_new_keys(const FileChange& change, const FeedCommit& commit, Keys& keys, std::vector<Field>& key) const;
  void leave_out_other_logs(FileSlice& slice, const TableMetadata& metadata, const std::vector<size_t>& hashes);
  void mark(FileSlice& slice, const std::shared_ptr<const TableMetadata>& metadata, const Keys& keys,
            const std::vector<Field>& key);
  // These give the base file's number of rows.
  std::optional<int64_t> search_index(const Search& search) const;
  int64_t search_file(const Search& search) const;

  duckdb::ClientContext& context_;
  const Transaction& table_;
  std::map<std::string, Search> searches_;  // by the base file's path
  size_t waiting_keys_ = 0;
  std::unordered_map<std::string, std::vector<size_t>> hashes_by_log_;  // of its keys, sorted
};

}  // namespace lakelet::engine
