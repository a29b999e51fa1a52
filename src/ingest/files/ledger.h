#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "storage/object_store.h"

namespace lakelet::ingest {

struct LoadedFile {
  int64_t size_bytes = 0;
  int64_t modified_micros = 0;
  std::string digest{};     // of its content
  int64_t gone_micros = 0;  // since when it has been missing from the folder, or 0
};

// By their paths below the folder.
using LoadedFiles = std::map<std::string, LoadedFile>;

// The files that a table has had from one folder.
//
// A commit's files go into a numbered page in `_lakelet/files/` first, and the commit stores that number as its
// position. A page names the one before it, or else holds everything. So a file counts as loaded exactly if its rows
// were committed. Whole pages forget the files that have long been gone, so the size follows the folder's.
class Ledger {
 public:
  // `id` tells its pages from those of the table's other folders.
  Ledger(std::shared_ptr<ObjectStore> store, int64_t id) : store_(std::move(store)), id_(id) {}

  // False if a page is missing, as it is once a later commit has tidied up.
  bool read(const std::string& table_location, int64_t id, int64_t number);
  int64_t id() const { return id_; }
  const LoadedFiles& files() const { return files_; }
  // For what needs no commit of its own. The next page has it.
  void amend(const std::string& name, LoadedFile file);

  int64_t next_number(Environment& environment) const;
  // Before the commit that stores `number`.
  void write(const std::string& table_location, int64_t number, const LoadedFiles& added, Timestamp now);
  // After it. If write() was not called, nothing was committed, and the files wait for the next page.
  void settle(int64_t number, const LoadedFiles& added);

 private:
  std::string path_of(int64_t number) const;
  void remove_older_pages() const;

  std::shared_ptr<ObjectStore> store_;
  int64_t id_;
  std::string folder_;
  LoadedFiles files_;
  LoadedFiles amended_;
  int64_t number_ = 0;
  size_t pages_ = 0;
  int64_t written_ = 0;
  std::optional<LoadedFiles> written_whole_;
};

}  // namespace lakelet::ingest
