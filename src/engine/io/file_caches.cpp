#include "engine/io/file_caches.h"

#include <duckdb/storage/external_file_cache.hpp>
#include <duckdb/storage/object_cache.hpp>

namespace lakelet::engine {

void forget_files(duckdb::ClientContext& context, std::span<const FileSlice> files) {
  duckdb::ObjectCache& footers = duckdb::ObjectCache::GetObjectCache(context);
  duckdb::ExternalFileCache& pages = duckdb::ExternalFileCache::Get(context);
  for (const FileSlice& file : files) {
    // Asking for the pages of a file that was never read would make an entry for it.
    if (!footers.GetObject(file.base.path)) continue;
    footers.Delete(file.base.path);
    duckdb::ExternalFileCache::CachedFile& cached = pages.GetOrCreateCachedFile(file.base.path);
    const auto lock = cached.lock.GetExclusiveLock();
    cached.Ranges(lock).clear();
  }
}

}  // namespace lakelet::engine
