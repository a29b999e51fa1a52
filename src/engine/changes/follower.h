#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/connection.h"
#include "format/change_feed.h"
#include "storage/object_store.h"

namespace lakelet::engine {

// Reads a table's change feed from commit to commit as it grows. It needs none of DuckDB's headers.
class Follower {
 public:
  struct Batch {
    std::vector<FeedEntry> commits;
    std::vector<std::string> key;  // the top-level columns that hold the table's key
    bool is_last = false;          // no more commits could be read when it was made
    Result rows;                   // as table_changes gives them, until the connection's next statement
  };

  // `table` is a name or a location.
  Follower(Connection& connection, std::string table);

  const std::string& label() const { return label_; }
  const std::string& location() const { return location_; }
  ObjectStore& store() const { return *store_; }

  // One of these comes first. `bound` is a version, a time or a tag, and inclusive. It gives the position before that,
  // unless the history has forgotten it or has yet to reach it.
  std::optional<FeedPosition> start_at(const std::string& bound);
  void start_after(FeedPosition position) { position_ = std::move(position); }
  FeedPosition start_after_last_commit();

  // The commits that follow those of the last batch, or nullopt if there are none yet.
  std::optional<Batch> next();

 private:
  Connection& connection_;
  std::string table_;
  std::string label_;
  std::string location_;
  std::shared_ptr<ObjectStore> store_;
  FeedStart start_;
  std::optional<FeedPosition> position_;
  SnapshotPtr exhausted_;  // has nothing more
};

}  // namespace lakelet::engine
