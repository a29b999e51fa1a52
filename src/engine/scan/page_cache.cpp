#include "engine/scan/page_cache.h"

namespace lakelet::engine {
namespace {

constexpr size_t kShareOfMemoryLimit = 8;
constexpr size_t kMostSeen = 50'000;

size_t size_of(const PageCache::Key& key) { return static_cast<size_t>(key.chunk->meta_data.total_uncompressed_size); }

}  // namespace

duckdb::shared_ptr<PageCache> PageCache::of(duckdb::ClientContext& context) {
  return duckdb::ObjectCache::GetObjectCache(context).GetOrCreate<PageCache>(
      ObjectType(), duckdb::BufferManager::GetBufferManager(*context.db));
}

PageCache::Found PageCache::find(const Key& key) {
  duckdb::shared_ptr<duckdb::BlockHandle> block;
  {
    const std::scoped_lock lock(mutex_);
    const std::optional<Entries::iterator> entry = entry_of(key);
    if (!entry) return {};
    block = (*entry)->pages;
    if (!block) return {.is_worth_keeping = make_room(size_of(key), (*entry)->last_read)};
    (*entry)->last_read = ++reads_;
    kept_.splice(kept_.end(), kept_, *entry);
  }
  duckdb::BufferHandle pages = buffers_.Pin(block);
  if (!pages.IsValid()) {
    const std::scoped_lock lock(mutex_);
    if (const std::optional<Entries::iterator> entry = entry_of(key)) forget(*entry);
  }
  return {.pages = std::move(pages)};
}

void PageCache::note_read(const Key& key) {
  const std::scoped_lock lock(mutex_);
  if (const std::optional<Entries::iterator> entry = entry_of(key)) {
    if ((*entry)->pages) return;
    forget(*entry);
  }
  if (seen_.size() == kMostSeen) forget(seen_.begin());
  entries_[key.chunk] = seen_.insert(seen_.end(), {key.footer, key.chunk, ++reads_});
}

duckdb::BufferHandle PageCache::allocate(size_t bytes) {
  return buffers_.Allocate(duckdb::MemoryTag::EXTERNAL_FILE_CACHE, bytes);
}

void PageCache::keep(const Key& key, const duckdb::BufferHandle& pages) {
  const std::scoped_lock lock(mutex_);
  if (const std::optional<Entries::iterator> entry = entry_of(key)) forget(*entry);
  entries_[key.chunk] =
      kept_.insert(kept_.end(), {key.footer, key.chunk, ++reads_, pages.GetBlockHandle(), size_of(key)});
  kept_bytes_ += size_of(key);
}

std::optional<PageCache::Entries::iterator> PageCache::entry_of(const Key& key) {
  const auto found = entries_.find(key.chunk);
  if (found == entries_.end()) return std::nullopt;
  if (!found->second->footer.expired()) return found->second;
  forget(found->second);  // Another footer has taken the address of its own.
  return std::nullopt;
}

void PageCache::forget(Entries::iterator entry) {
  entries_.erase(entry->chunk);
  kept_bytes_ -= entry->bytes;
  (entry->pages ? kept_ : seen_).erase(entry);
}

// A chunk displaces only those that have not been read since it was. So scans of more than fits keep a part of it,
// and do not each replace what the last one kept.
bool PageCache::make_room(size_t bytes, uint64_t last_read) {
  const size_t limit = buffers_.GetMaxMemory();
  const size_t room = limit / kShareOfMemoryLimit;
  while (kept_bytes_ + bytes > room && !kept_.empty() && kept_.front().last_read < last_read) forget(kept_.begin());
  // Near the limit, an allocation would make a query spill.
  return kept_bytes_ + bytes <= room && buffers_.GetUsedMemory() + bytes <= limit / 4 * 3;
}

}  // namespace lakelet::engine
