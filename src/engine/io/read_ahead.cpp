#include "engine/io/read_ahead.h"

#include <duckdb/storage/buffer_manager.hpp>
#include <duckdb/storage/external_file_cache.hpp>

namespace lakelet::engine {
namespace {

using duckdb::ExternalFileCache;
using duckdb::idx_t;

constexpr size_t kMostWorkers = 32;
// It grows with what has been read, so that a LIMIT wastes little.
constexpr int64_t kFirstWindowBytes = 8 << 20;
constexpr int64_t kLargestWindowBytes = 128 << 20;
constexpr idx_t kShareOfMemory = 8;
constexpr int64_t kLargestGapBytes = 128 << 10;
constexpr int64_t kLargestRequestBytes = 4 << 20;

thread_local const ReadAhead::Opening* current_opening = nullptr;
std::atomic<int64_t> bytes_ahead_in_process = 0;

// Apart from what DuckDB itself caches of the file, which it merges and splits.
ExternalFileCache::CachedFile& cached_chunks(ExternalFileCache& cache, const remote::RemoteFile& file) {
  return cache.GetOrCreateCachedFile(file.path() + "#chunks");
}

duckdb::BufferHandle find_in_memory(ExternalFileCache& cache, const remote::RemoteFile& file, ByteRange range) {
  if (!cache.IsEnabled()) return {};
  ExternalFileCache::CachedFile& cached = cached_chunks(cache, file);
  const auto lock = cached.lock.GetSharedLock();
  const auto found = cached.Ranges(lock).find(static_cast<idx_t>(range.offset));
  if (found == cached.Ranges(lock).end()) return {};
  ExternalFileCache::CachedFileRange& known = *found->second;
  if (known.nr_bytes != static_cast<idx_t>(range.size) || known.version_tag != file.version()) return {};
  return cache.GetBufferManager().Pin(known.block_handle);
}

void keep_in_memory(ExternalFileCache& cache, const remote::RemoteFile& file, ByteRange range,
                    const duckdb::BufferHandle& memory) {
  if (!cache.IsEnabled()) return;
  ExternalFileCache::CachedFile& cached = cached_chunks(cache, file);
  const auto lock = cached.lock.GetExclusiveLock();
  cached.Ranges(lock)[static_cast<idx_t>(range.offset)] = duckdb::make_shared_ptr<ExternalFileCache::CachedFileRange>(
      memory.GetBlockHandle(), range.size, range.offset, file.version());
}

int64_t bytes_in(const std::vector<ByteRange>& ranges) {
  int64_t bytes = 0;
  for (const ByteRange& range : ranges) bytes += range.size;
  return bytes;
}

}  // namespace

// Chunks that lie close together.
class ReadAhead::Request {
 public:
  Request(ExternalFileCache& cache, std::shared_ptr<remote::RemoteFile> file, int64_t start)
      : cache_(cache), file_(std::move(file)), start_(start) {}

  bool add(const std::shared_ptr<Chunk>& chunk) {
    if (!chunks_.empty()) {
      const ByteRange& last = chunks_.back()->range;
      if (chunk->range.offset - (last.offset + last.size) > kLargestGapBytes ||
          chunk->range.offset + chunk->range.size - chunks_.front()->range.offset > kLargestRequestBytes) {
        return false;
      }
    }
    chunks_.push_back(chunk);
    return true;
  }

  // The first caller makes the request, and the others wait for it.
  std::exception_ptr finish() {
    std::call_once(once_, [&] {
      try {
        read();
      } catch (...) {
        failure_ = std::current_exception();
      }
      chunks_.clear();
    });
    return failure_;
  }

 private:
  void read() {
    std::vector<remote::RemoteFile::Piece> pieces;
    for (const auto& chunk : chunks_) {
      char* memory = reinterpret_cast<char*>(chunk->memory.Ptr());
      pieces.push_back({start_ + chunk->range.offset, {memory, static_cast<size_t>(chunk->range.size)}});
    }
    file_->read(pieces);
    for (const auto& chunk : chunks_)
      keep_in_memory(cache_, *file_, {start_ + chunk->range.offset, chunk->range.size}, chunk->memory);
  }

  ExternalFileCache& cache_;
  std::shared_ptr<remote::RemoteFile> file_;
  int64_t start_;
  std::vector<std::shared_ptr<Chunk>> chunks_;
  std::once_flag once_;
  std::exception_ptr failure_;
};

ReadAhead::Opening::Opening(std::shared_ptr<ReadAhead> scan, size_t slice)
    : scan_(std::move(scan)), slice_(slice), outer_(std::exchange(current_opening, this)) {}

ReadAhead::Opening::~Opening() { current_opening = outer_; }

ReadAhead::~ReadAhead() {
  {
    const std::scoped_lock lock(queue_mutex_);
    is_closing_ = true;
  }
  queued_.notify_all();
  workers_.clear();
}

std::shared_ptr<ReadAhead> ReadAhead::current() {
  return current_opening != nullptr && current_opening->scan_ ? current_opening->scan_ : std::make_shared<ReadAhead>();
}

void ReadAhead::start(size_t first_slice, size_t end_slice) {
  const std::scoped_lock lock(mutex_);
  for (auto file = files_.lower_bound({first_slice, 0}); file != files_.end() && file->first.first < end_slice; ++file)
    file->second->activate();
  fill_window();
}

// What later files hold does not count against an earlier one.
void ReadAhead::fill_window() {
  const int64_t window = std::min(kFirstWindowBytes + (4 * bytes_taken_), kLargestWindowBytes);
  int64_t room = window;
  for (const auto& [place, file] : files_) {
    if (!file->is_active_) continue;
    if (file->next_part_ < file->is_taken_.size()) {
      // Small parts share a request only if they are fetched at one time.
      if (room - file->bytes_ahead_ < window / 8 || !file->fetch_ahead(room)) return;
    }
    room -= file->bytes_ahead_;
  }
}

void ReadAhead::send(const Requests& requests, bool is_awaited) {
  if (requests.empty()) return;
  const std::scoped_lock lock(queue_mutex_);
  queue_.insert(is_awaited ? queue_.begin() : queue_.end(), requests.begin(), requests.end());
  try {
    for (; idle_workers_ < queue_.size() && workers_.size() < kMostWorkers; ++idle_workers_)
      workers_.emplace_back(&ReadAhead::work, this);
  } catch (const std::system_error&) {  // With no thread to spare, whoever needs a request makes it.
  }
  for (size_t i = 0; i < std::min(requests.size(), idle_workers_); ++i) queued_.notify_one();
}

void ReadAhead::work() {
  std::unique_lock lock(queue_mutex_);
  while (true) {
    queued_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (is_closing_) return;
    std::shared_ptr<Request> request = queue_.front().lock();
    queue_.pop_front();
    --idle_workers_;
    lock.unlock();
    if (request) request->finish();
    request.reset();
    lock.lock();
    ++idle_workers_;
  }
}

ReadAhead::File::File(duckdb::ClientContext& context, std::shared_ptr<ReadAhead> scan,
                      std::shared_ptr<remote::RemoteFile> file, int64_t start, Parts parts)
    : database_(*context.db),
      scan_(std::move(scan)),
      file_(std::move(file)),
      start_(start),
      parts_(std::move(parts)),
      place_(current_opening != nullptr ? current_opening->slice_ : 0, scan_->files_opened_++) {
  const std::scoped_lock lock(scan_->mutex_);
  scan_->files_.emplace(place_, this);
}

ReadAhead::File::~File() {
  const std::scoped_lock lock(scan_->mutex_);
  scan_->files_.erase(place_);
  hold(-bytes_ahead_);
}

std::vector<ReadAhead::Chunk> ReadAhead::File::take(size_t part, const std::vector<ByteRange>& ranges) {
  Batch batch;
  {
    const std::scoped_lock lock(scan_->mutex_);
    activate();
    is_taken_.at(part) = true;
    if (auto ahead = ahead_.extract(part)) {
      hold(-ahead.mapped().bytes);
      if (!ranges.empty()) batch = std::move(ahead.mapped());
    } else {
      std::vector<std::shared_ptr<Chunk>> chunks;
      batch = allocate(ranges, chunks);
      std::vector<Missing> missing;
      for (auto& chunk : chunks) missing.push_back({std::move(chunk), &batch});
      const Requests requests = request(std::move(missing));
      // This thread is about to make the first itself.
      if (!requests.empty()) scan_->send({requests.begin() + 1, requests.end()}, true);
    }
    scan_->fill_window();
    scan_->bytes_taken_ += batch.bytes;
  }
  for (const auto& request : batch.requests) {
    if (const std::exception_ptr failure = request->finish()) std::rethrow_exception(failure);
  }
  std::vector<Chunk> chunks;
  for (const auto& chunk : batch.chunks) chunks.push_back(std::move(*chunk));
  return chunks;
}

void ReadAhead::File::activate() {
  if (!std::exchange(is_active_, true)) is_taken_.resize(parts_.count());
}

bool ReadAhead::File::fetch_ahead(int64_t room_bytes) {
  const auto allowance =
      static_cast<int64_t>(duckdb::BufferManager::GetBufferManager(database_).GetMaxMemory() / kShareOfMemory);
  std::vector<Missing> missing;
  bool has_memory = true;
  for (; next_part_ < is_taken_.size() && bytes_ahead_ < room_bytes; ++next_part_) {
    if (is_taken_[next_part_]) continue;
    std::vector<std::shared_ptr<Chunk>> chunks;
    Batch batch;
    try {
      const std::vector<ByteRange> ranges = parts_.ranges_ahead(next_part_);
      has_memory = bytes_ahead_in_process + bytes_in(ranges) <= allowance;
      if (!has_memory) break;
      batch = allocate(ranges, chunks);
    } catch (const std::exception&) {
      continue;  // Whoever takes the part meets the same fault, or finds the memory.
    }
    if (batch.chunks.empty()) continue;
    hold(batch.bytes);
    Batch& kept = ahead_[next_part_] = std::move(batch);
    for (auto& chunk : chunks) missing.push_back({std::move(chunk), &kept});
  }
  scan_->send(request(std::move(missing)), false);
  return has_memory;
}

ReadAhead::File::Batch ReadAhead::File::allocate(const std::vector<ByteRange>& ranges,
                                                 std::vector<std::shared_ptr<Chunk>>& missing) const {
  ExternalFileCache& cache = ExternalFileCache::Get(database_);
  Batch batch{.bytes = bytes_in(ranges)};
  for (const ByteRange& range : ranges) {
    auto chunk =
        std::make_shared<Chunk>(Chunk{range, find_in_memory(cache, *file_, {start_ + range.offset, range.size})});
    if (chunk->memory.IsValid()) {
      ++file_->counts().memory_hits;
    } else {
      chunk->memory =
          cache.GetBufferManager().Allocate(duckdb::MemoryTag::EXTERNAL_FILE_CACHE, static_cast<idx_t>(range.size));
      missing.push_back(chunk);
    }
    batch.chunks.push_back(std::move(chunk));
  }
  return batch;
}

ReadAhead::Requests ReadAhead::File::request(std::vector<Missing> missing) const {
  std::ranges::stable_sort(missing, {}, [](const Missing& one) { return one.chunk->range.offset; });
  Requests requests;
  for (const auto& [chunk, batch] : missing) {
    while (requests.empty() || !requests.back()->add(chunk))
      requests.push_back(std::make_shared<Request>(ExternalFileCache::Get(database_), file_, start_));
    if (batch->requests.empty() || batch->requests.back() != requests.back())
      batch->requests.push_back(requests.back());
  }
  return requests;
}

void ReadAhead::File::hold(int64_t bytes) {
  bytes_ahead_ += bytes;
  bytes_ahead_in_process += bytes;
}

}  // namespace lakelet::engine
