#include "engine/allocator.h"

#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <duckdb/storage/buffer/buffer_pool.hpp>
#include <fstream>
#include <mutex>

namespace lakelet::engine {
namespace {

using duckdb::idx_t;

// Smaller requests are not counted, so that threads do not contend for the count.
constexpr idx_t kSmallestCounted = idx_t{64} << 10;
constexpr idx_t kBytesBetweenChecks = idx_t{8} << 20;
// Memory that was handed back costs page faults when it is used again, so the process may first grow by this share of
// the limit.
constexpr idx_t kSlackShare = 64;
constexpr idx_t kLeastSlack = idx_t{16} << 20;

// glibc maps each large request afresh, and shrinks its heaps eagerly, until a larger request has been freed. Till then
// the buffers of every row group would be faulted in anew. mallopt() would stop it from adapting further.
void keep_freed_buffers() {
  constexpr size_t kLargestKept = size_t{8} << 20;
  void* volatile block = std::malloc(kLargestKept);
  std::free(block);
}

// Zero if the system does not tell.
idx_t resident_bytes() {
  idx_t mapped_pages = 0;
  idx_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<idx_t>(sysconf(_SC_PAGESIZE));
}

class Trimmer final : public duckdb::PrivateAllocatorData {
 public:
  void watch(const duckdb::shared_ptr<duckdb::BufferPool>& pool) {
    const std::scoped_lock lock(mutex_);
    pool_ = pool;
  }

  void note_request(idx_t bytes) {
    if (bytes < kSmallestCounted || unchecked_bytes_.fetch_add(bytes) + bytes < kBytesBetweenChecks) return;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    const auto pool = lock ? pool_.lock() : nullptr;
    if (!pool) return;
    unchecked_bytes_ = 0;
    const idx_t limit = pool->GetMaxMemory();
    const idx_t resident = resident_bytes();
    least_resident_ = std::min(least_resident_, resident);
    if (resident + bytes <= std::max(limit, least_resident_ + std::max(limit / kSlackShare, kLeastSlack))) return;
    malloc_trim(0);
    least_resident_ = resident_bytes();
  }

 private:
  std::atomic<idx_t> unchecked_bytes_ = 0;
  std::mutex mutex_;
  duckdb::weak_ptr<duckdb::BufferPool> pool_;
  idx_t least_resident_ = 0;  // since the last trim
};

duckdb::data_ptr_t allocate(duckdb::PrivateAllocatorData* trimmer, idx_t bytes) {
  trimmer->Cast<Trimmer>().note_request(bytes);
  return duckdb::Allocator::DefaultAllocate(trimmer, bytes);
}

}  // namespace

duckdb::unique_ptr<duckdb::Allocator> make_allocator() {
  keep_freed_buffers();
  return duckdb::make_uniq<duckdb::Allocator>(allocate, duckdb::Allocator::DefaultFree,
                                              duckdb::Allocator::DefaultReallocate, duckdb::make_uniq<Trimmer>());
}

void watch_memory_limit(duckdb::DatabaseInstance& database) {
  duckdb::Allocator::Get(database).GetPrivateData()->Cast<Trimmer>().watch(database.config.buffer_pool);
}

}  // namespace lakelet::engine
