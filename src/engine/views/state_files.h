#pragma once

#include <set>

#include "engine/views/held_rows.h"

namespace lakelet::engine::views {

// The files in which a view keeps its groups' counts and sums between refreshes. They are immutable, a refresh's commit
// names those that count, and a view that has lost one is recomputed.
class StateFiles {
 public:
  struct File {
    int64_t id = 0;  // 0 for none
    int64_t rows = 0;
  };

  // Each refresh of a view has the next generation.
  StateFiles(QueryRunner& runner, std::shared_ptr<Transaction> view, int64_t generation);
  StateFiles(const StateFiles&) = delete;
  StateFiles& operator=(const StateFiles&) = delete;
  // Deletes what it wrote, unless keep_only() was called.
  ~StateFiles();

  File write(const Relation& rows);
  // `like` has its columns. Throws kNotFound if it is gone.
  Relation read(const File& file, const Relation& like) const;
  // After the commit, deletes the other files, but for those of later refreshes.
  void keep_only(std::set<int64_t> ids);

 private:
  std::shared_ptr<TableMetadata> describe(const Relation& rows) const;
  std::string path_of(int64_t id) const;

  QueryRunner& runner_;
  std::shared_ptr<Transaction> view_;
  std::shared_ptr<ObjectStore> store_;
  std::string folder_;
  int64_t generation_;
  std::vector<std::string> written_;
};

}  // namespace lakelet::engine::views
