#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "storage/object_store.h"
#include "storage/remote/disk_cache.h"
#include "storage/remote/options.h"
#include "storage/remote/range_reader.h"

namespace lakelet::remote {

class Presumptions;

struct ReadCounts {
  std::atomic<int64_t> requests = 0;
  std::atomic<int64_t> bytes = 0;
  std::atomic<int64_t> memory_hits = 0;
  std::atomic<int64_t> disk_hits = 0;
};

// What a lake knows of its tables' remote files: the versions that the store has confirmed, and their cached bytes.
// Thread-safe.
class RemoteFiles {
 public:
  // Throws kInvalid if the cache's settings are wrong.
  RemoteFiles(std::shared_ptr<Environment> environment, const Options& options);

  // The next reader of the file, or of any file below the prefix, must ask the store again.
  void doubt(const std::string& path);
  void doubt_below(const std::string& prefix);
  // For what is about to be deleted. Its bytes leave the disk too.
  void forget(std::span<const std::string> paths);
  void forget_folder(ObjectStore& store, const std::string& folder);

  // Notes on a table's folder, which only a disk cache keeps. Deleting any file below the folder erases its note.
  bool has_disk() const { return disk_.has_value(); }
  std::optional<std::string> read_note(const std::string& path) const;
  void write_note(const std::string& path, std::string_view bytes);
  void erase_note(const std::string& folder);

 private:
  friend class RemoteFile;

  struct Confirmation {
    std::string version;
    int64_t size_bytes;
    Timestamp time;
  };

  std::optional<Confirmation> confirmation_of(const std::string& path);
  void confirm(const std::string& path, Confirmation confirmation);

  std::shared_ptr<Environment> environment_;
  std::optional<DiskCache> disk_;
  std::mutex mutex_;
  std::map<std::string, Confirmation> confirmed_;  // by path
};

// Those of a store that open_storage() gave.
std::shared_ptr<RemoteFiles> remote_files_of(ObjectStore& storage);

// One version of a remote file that has its footer at its end, read through the disk cache. Thread-safe.
class RemoteFile {
 public:
  struct Piece {
    int64_t offset;
    std::span<char> buffer;
  };

  // Learns the version by reading from the store, which also shows that the credentials allow it. `storage` is from
  // open_storage(), and `size_bytes` is positive. With `presumptions` it may take the last version that was seen, and
  // leave that read to them.
  RemoteFile(ObjectStore& storage, const std::string& path, int64_t size_bytes, std::shared_ptr<ReadCounts> counts,
             Presumptions* presumptions = nullptr);

  const std::string& path() const { return path_; }
  int64_t size() const { return reader_->size(); }
  // No other bytes at this path ever have it, so it may key any cache.
  const std::string& version() const { return version_; }
  ReadCounts& counts() const { return *counts_; }

  // Those that no cache has take one request together, so they should lie close. They are sorted by offset. Throws
  // kUnavailable if the file has been replaced.
  void read(std::span<const Piece> pieces);

 private:
  RangeReader& reader() const { return dynamic_cast<RangeReader&>(*reader_); }
  bool presume(Presumptions& presumptions, const RemoteFiles::Confirmation& hoped);
  std::string request(const Piece& piece);
  void fetch(std::span<const Piece> pieces);
  bool read_from_disk(const Piece& piece);
  void write_to_disk(const Piece& piece);
  const std::string& tail();

  std::shared_ptr<RemoteFiles> files_;
  std::string path_;
  std::shared_ptr<ObjectReader> reader_;
  std::shared_ptr<ReadCounts> counts_;
  std::string version_;
  bool has_own_version_ = false;  // the store names none, so that nothing may outlive this reader
  int64_t tail_offset_;
  std::mutex tail_mutex_;
  std::string tail_;  // the footer, or all of a small file; empty until it is needed
};

}  // namespace lakelet::remote
