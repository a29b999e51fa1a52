#include "engine/io/file_caches.h"

#include <duckdb/storage/external_file_cache.hpp>
#include <duckdb/storage/object_cache.hpp>
#include <string_view>
#include <unordered_set>

namespace lakelet::engine {

void forget_files(duckdb::ClientContext& context, std::span<const FileSlice> removed,
                  std::span<const FileSlice> added) {
  if (removed.empty()) return;
  // A slice that gains a log is removed and added again, with the same base.
  std::unordered_set<std::string_view> staying;
  for (const FileSlice& file : added) staying.insert(file.base.path);
  duckdb::ObjectCache& footers = duckdb::ObjectCache::GetObjectCache(context);
  duckdb::ExternalFileCache& pages = duckdb::ExternalFileCache::Get(context);
  for (const FileSlice& file : removed) {
    if (staying.contains(file.base.path)) continue;
    // Asking for the pages of a file that was never read would make an entry for it.
    if (!footers.GetObject(file.base.path)) continue;
    footers.Delete(file.base.path);
    duckdb::ExternalFileCache::CachedFile& cached = pages.GetOrCreateCachedFile(file.base.path);
    const auto lock = cached.lock.GetExclusiveLock();
    cached.Ranges(lock).clear();
  }
}

}  // namespace lakelet::engine
