#pragma once

#include <condition_variable>
#include <deque>
#include <duckdb/main/client_context.hpp>
#include <duckdb/storage/buffer/buffer_handle.hpp>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/remote/remote_files.h"

namespace lakelet::engine {

struct ByteRange {
  int64_t offset;
  int64_t size;

  auto operator<=>(const ByteRange&) const = default;
};

// Fetches the parts of a scan's remote files before its threads want them, in the order of the scan. The bytes lie in
// DuckDB's memory, and stay in its cache of files afterwards. Thread-safe.
class ReadAhead {
 public:
  struct Chunk {
    ByteRange range;
    duckdb::BufferHandle memory;
  };

  // While it lives, the files that this thread opens belong to the scan's slice of that number. Any other file has a
  // ReadAhead to itself.
  class Opening {
   public:
    Opening(std::shared_ptr<ReadAhead> scan, size_t slice);
    Opening(const Opening&) = delete;
    ~Opening();

   private:
    friend class ReadAhead;

    std::shared_ptr<ReadAhead> scan_;
    size_t slice_;
    const Opening* outer_;
  };

  class File;

  ReadAhead() = default;
  ReadAhead(const ReadAhead&) = delete;
  // Waits for the requests that have begun.
  ~ReadAhead();

  // That of the scan for which this thread is opening a file, or else a new one.
  static std::shared_ptr<ReadAhead> current();

  const std::shared_ptr<remote::ReadCounts>& counts() const { return counts_; }
  size_t files_opened() const { return files_opened_; }
  // The files of these slices are set up, so that it is known what will be read of them.
  void start(size_t first_slice, size_t end_slice);

  // Where filters leave nothing of most parts, the other columns are not worth fetching ahead.
  void note_part(bool had_rows) { ++(had_rows ? parts_with_rows_ : parts_without_rows_); }
  bool is_sparse() const { return parts_without_rows_ > 2 + (4 * parts_with_rows_); }

 private:
  class Request;
  using Requests = std::vector<std::shared_ptr<Request>>;

  void fill_window();
  void send(const Requests& requests, bool is_awaited);
  void work();

  std::shared_ptr<remote::ReadCounts> counts_ = std::make_shared<remote::ReadCounts>();
  std::atomic<size_t> files_opened_ = 0;
  std::atomic<size_t> parts_with_rows_ = 0;
  std::atomic<size_t> parts_without_rows_ = 0;

  std::mutex mutex_;
  std::map<std::pair<size_t, size_t>, File*> files_;  // by slice, and then in the order of opening
  int64_t bytes_taken_ = 0;

  std::mutex queue_mutex_;
  std::condition_variable queued_;
  std::deque<std::weak_ptr<Request>> queue_;  // one that nobody wants any more is never sent
  size_t idle_workers_ = 0;
  bool is_closing_ = false;
  std::vector<std::jthread> workers_;
};

// One file's place in a ReadAhead. Thread-safe.
class ReadAhead::File {
 public:
  // Ranges are sorted, lie inside the file, and count from `start`. They are asked for from any thread, one at a time.
  struct Parts {
    std::function<size_t()> count;
    std::function<std::vector<ByteRange>(size_t part)> ranges_ahead;  // none, if the part may not be needed
  };

  File(duckdb::ClientContext& context, std::shared_ptr<ReadAhead> scan, std::shared_ptr<remote::RemoteFile> file,
       int64_t start, Parts parts);
  File(const File&) = delete;
  ~File();

  ReadAhead& scan() const { return *scan_; }
  // Waits for what was fetched ahead of the part, or else fetches `ranges`.
  std::vector<Chunk> take(size_t part, const std::vector<ByteRange>& ranges);
  void skip(size_t part) { take(part, {}); }

 private:
  friend class ReadAhead;

  struct Batch {
    std::vector<std::shared_ptr<Chunk>> chunks;
    Requests requests;
    int64_t bytes = 0;
  };
  struct Missing {
    std::shared_ptr<Chunk> chunk;
    Batch* batch;
  };

  void activate();
  // False if the memory for reading ahead is used up.
  bool fetch_ahead(int64_t room_bytes);
  Batch allocate(const std::vector<ByteRange>& ranges, std::vector<std::shared_ptr<Chunk>>& missing) const;
  Requests request(std::vector<Missing> missing) const;
  void hold(int64_t bytes);

  duckdb::DatabaseInstance& database_;
  std::shared_ptr<ReadAhead> scan_;
  std::shared_ptr<remote::RemoteFile> file_;
  int64_t start_;
  Parts parts_;
  std::pair<size_t, size_t> place_;

  // Guarded by the scan's mutex.
  bool is_active_ = false;
  std::vector<bool> is_taken_;  // by part
  size_t next_part_ = 0;
  std::map<size_t, Batch> ahead_;
  int64_t bytes_ahead_ = 0;
};

}  // namespace lakelet::engine
