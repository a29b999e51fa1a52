#include "engine/scan/slice_queue.h"

#include "engine/scan/scan_plan.h"
#include "model/error.h"
#include "model/parallel.h"
#include "model/slice_bytes.h"
#include "storage/location.h"

namespace lakelet::engine {
namespace {

constexpr size_t kFirstRemoteSlices = 16;
constexpr size_t kMostRemoteSlices = 128;
constexpr size_t kMostSlicesAhead = 64;
constexpr size_t kMostOpeningThreads = 64;
constexpr size_t kFewOpeningThreads = 4;

// Any other holds rows in memory from when it is opened.
bool is_light(const FileSlice& slice) {
  return slice.logs.empty() && slice.equality_deletes.empty() && slice.base.encoding == FileEncoding::kParquet;
}

}  // namespace

SliceQueue::SliceQueue(const ScanRequest& request, std::span<const FileSlice> files, size_t threads)
    : request_(request), files_(files), equality_deletes_(group_equality_deletes(files)), lookahead_(threads) {
  for (const FileSlice& file : files) total_bytes_ += static_cast<double>(stored_bytes(file));
  const auto heavy = static_cast<size_t>(std::ssize(files) - std::ranges::count_if(files, is_light));
  // Threads that have no logs to merge leave their cores to those that have.
  merging_threads_ = std::max<size_t>(threads / std::max<size_t>(heavy, 1), 1);
  if (std::ranges::any_of(files, [](const FileSlice& file) { return is_remote(file.base.path); }))
    read_ahead_ = std::make_shared<ReadAhead>();
}

std::optional<SliceQueue::Work> SliceQueue::take(duckdb::ClientContext& context) {
  std::unique_lock lock(mutex_);
  while (current_ < files_.size()) {
    if (failure_) std::rethrow_exception(failure_);
    if (context.IsInterrupted()) throw duckdb::InterruptException();
    const auto ready = readers_.find(current_);
    if (const size_t due = remote_slices_due(); due > 0) {
      open_next(context, lock, due);
    } else if (ready == readers_.end() || is_merge_due()) {
      if (may_open_next()) {
        open_next(context, lock, 1);
      } else {
        opened_.wait(lock);
      }
    } else if (const size_t parts = ready->second->parts(); next_part_ < parts) {
      bytes_taken_ += static_cast<double>(stored_bytes(files_[current_])) / static_cast<double>(parts);
      return Work{.reader = ready->second, .part = next_part_++, .sequence = sequence_++};
    } else {
      readers_.erase(ready);
      ++current_;
      next_part_ = 0;
    }
  }
  return std::nullopt;
}

// While a slice's logs are merged, the other threads go on past light slices to merge those of the next.
bool SliceQueue::may_open_next() const {
  if (next_to_open_ == files_.size()) return false;
  const std::span<const FileSlice> open = files_.subspan(current_, next_to_open_ - current_);
  if (open.size() < lookahead_) return true;
  const size_t heavy = open.size() - static_cast<size_t>(std::ranges::count_if(open, is_light));
  return heavy > 0 && heavy < lookahead_ && open.size() < kMostSlicesAhead;
}

// A scan that a LIMIT has not soon ended merges the next logs early, while the other threads still have rows to read.
bool SliceQueue::is_merge_due() const {
  if (sequence_ < 2 * lookahead_ || !may_open_next()) return false;
  const size_t end = std::min(files_.size(), current_ + kMostSlicesAhead);
  return next_to_open_ < end && !std::ranges::all_of(files_.subspan(next_to_open_, end - next_to_open_), is_light);
}

// How many to open now, so that the scan will not wait for their footers and deletes.
size_t SliceQueue::remote_slices_due() const {
  const size_t ahead = std::clamp(4 * current_, kFirstRemoteSlices, kMostRemoteSlices);
  if (!read_ahead_ || is_opening_many_ || next_to_open_ - current_ > ahead / 2) return 0;
  size_t end = next_to_open_;
  while (end < std::min(files_.size(), current_ + ahead) && is_light(files_[end])) ++end;
  return end - next_to_open_;
}

// The caller waits for its helpers, so that none outlives the scan's filters.
void SliceQueue::open_next(duckdb::ClientContext& context, std::unique_lock<std::mutex>& lock, size_t count) {
  const size_t first = std::exchange(next_to_open_, next_to_open_ + count);
  const size_t threads = slices_need_files_ ? kMostOpeningThreads : kFewOpeningThreads;
  const size_t files_before = read_ahead_ ? read_ahead_->files_opened() : 0;
  if (count > 1) is_opening_many_ = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    for_each_in_parallel(count, threads, [&](size_t i) { open(context, first + i); });
    if (read_ahead_) read_ahead_->start(first, first + count);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (failure) failure_ = failure;
  if (count > 1) {
    is_opening_many_ = false;
    slices_need_files_ = read_ahead_->files_opened() > files_before;
  }
  opened_.notify_all();
}

void SliceQueue::open(duckdb::ClientContext& context, size_t number) {
  const ReadAhead::Opening opening(read_ahead_, number);
  auto reader = std::make_shared<const SliceReader>(context, request_, files_[number],
                                                    std::move(equality_deletes_[number]), merging_threads_);
  const std::scoped_lock lock(mutex_);
  readers_.emplace(number, std::move(reader));
  opened_.notify_all();
}

double SliceQueue::progress() const {
  const std::scoped_lock lock(mutex_);
  return current_ == files_.size() ? 1 : bytes_taken_ / total_bytes_;
}

}  // namespace lakelet::engine
