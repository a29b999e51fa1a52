#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "storage/object_store.h"

namespace lakelet::ingest {

// The folder or bucket prefix that files arrive in.
class Folder {
 public:
  struct Rules {
    std::string pattern{};  // of the paths below the folder; empty for those that have a known ending
    std::chrono::microseconds quiet_time = std::chrono::seconds(1);
  };
  struct Listing {
    std::map<std::string, ObjectInfo> files{};  // by their paths below the folder
    std::string unknown_file{};                 // one that was left out for its ending
  };

  Folder(std::shared_ptr<ObjectStore> store, std::string location, Rules rules)
      : store_(std::move(store)), location_(std::move(location)), rules_(std::move(rules)) {}

  const std::string& location() const { return location_; }
  // Without hidden and temporary files.
  Listing list();
  // Whether nobody seems to be writing it. Ask again after a later listing.
  bool is_complete(const ObjectInfo& file, Timestamp now);
  // Tells contents apart. It reads a local file.
  std::string digest_of(const ObjectInfo& file) const;
  // Throws kUnavailable if it is no longer as it was listed. Thread-safe.
  void check_unchanged(const ObjectInfo& file) const;

 private:
  struct Sighting {
    ObjectInfo file;
    std::chrono::steady_clock::time_point since;
  };

  std::shared_ptr<ObjectStore> store_;
  std::string location_;
  Rules rules_;
  std::map<std::string, Sighting> sightings_;  // of the files that were asked about since the last listing
  std::map<std::string, Sighting> earlier_sightings_;
};

}  // namespace lakelet::ingest
