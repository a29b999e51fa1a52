#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "engine/io/read_ahead.h"
#include "engine/scan/slice_reader.h"

namespace lakelet::engine {

// Hands the parts of a scan's files to its threads, in order. A thread that would wait for a file to open opens a
// later one instead. Remote files are opened many at once, and read ahead. Thread-safe.
class SliceQueue {
 public:
  struct Work {
    std::shared_ptr<const SliceReader> reader;
    size_t part;
    size_t sequence;  // ascending
  };

  SliceQueue(const ScanRequest& request, std::span<const FileSlice> files, size_t threads);

  std::optional<Work> take(duckdb::ClientContext& context);
  // From 0 to 1, by bytes handed out.
  double progress() const;
  // nullptr if the files are local.
  const remote::ReadCounts* remote_reads() const { return read_ahead_ ? read_ahead_->counts().get() : nullptr; }

 private:
  bool may_open_next() const;
  bool is_merge_due() const;
  size_t remote_slices_due() const;
  void open_next(duckdb::ClientContext& context, std::unique_lock<std::mutex>& lock, size_t count);
  void open(duckdb::ClientContext& context, size_t number);

  const ScanRequest& request_;
  std::span<const FileSlice> files_;
  std::vector<std::vector<AppliedDeletes>> equality_deletes_;  // by file, until its reader takes them
  size_t lookahead_;
  size_t merging_threads_ = 1;
  double total_bytes_ = 1;
  std::shared_ptr<ReadAhead> read_ahead_;

  mutable std::mutex mutex_;
  std::condition_variable opened_;
  std::map<size_t, std::shared_ptr<const SliceReader>> readers_;
  size_t current_ = 0;
  size_t next_part_ = 0;
  size_t next_to_open_ = 0;
  bool is_opening_many_ = false;
  bool slices_need_files_ = true;  // as far as the last ones showed
  size_t sequence_ = 0;
  double bytes_taken_ = 0;
  std::exception_ptr failure_;
};

}  // namespace lakelet::engine
