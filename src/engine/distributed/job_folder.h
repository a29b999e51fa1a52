#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/distributed/messages.h"
#include "storage/object_store.h"

namespace lakelet::engine::distributed {

// A job's own place in its table, `_lakelet/jobs/<id>/`. It holds staged rows, the list of each attempt's files, and a
// mark for as long as the driver takes reports. An attempt leaves its list and then looks for the mark, while the
// driver removes the mark and then reads the lists. So one of the two deletes the files of an attempt that is not
// committed.
class JobFolder {
 public:
  JobFolder(std::shared_ptr<ObjectStore> store, const TablePin& pin);

  std::string path_of(std::string_view name) const;

  void open() const;
  void close() const;
  // Deletes the files of all attempts but those that are named, and then the folder.
  void sweep(const std::set<std::string>& kept_attempts) const;

  // These throw once the job is closed.
  void check_open() const;
  void finish_attempt(const std::string& attempt, const WrittenFiles& files) const;

 private:
  std::shared_ptr<ObjectStore> store_;
  std::string label_;
  std::string folder_;
};

// The files that the attempt wrote for the table, each with its indexes, which need not exist.
std::vector<std::pair<std::string, std::vector<std::string>>> files_written(const TablePin& pin, const Report& report);

}  // namespace lakelet::engine::distributed
