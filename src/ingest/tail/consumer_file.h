#pragma once

#include <optional>
#include <string>

#include "format/change_feed.h"
#include "storage/object_store.h"

namespace lakelet::ingest {

// The position of one named reader of a table's changes, in `<table>/_lakelet/consumers/`.
class ConsumerFile {
 public:
  // Reads it, if it is there.
  ConsumerFile(ObjectStore& store, const std::string& location, std::string name);

  // nullopt if there is none. Throws if it is damaged.
  std::optional<FeedPosition> position() const;
  // Durable on return. Throws kConflict if another process has saved one since this last looked.
  void save(const FeedPosition& position);
  void remove();

 private:
  ObjectStore& store_;
  std::string name_;
  std::string path_;
  std::optional<std::string> text_;
};

}  // namespace lakelet::ingest
