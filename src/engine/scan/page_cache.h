#pragma once

#include <duckdb/storage/buffer_manager.hpp>
#include <duckdb/storage/object_cache.hpp>
#include <list>
#include <map>
#include <mutex>
#include <parquet_file_metadata_cache.hpp>

namespace lakelet::engine {

// One lake's decompressed column chunks. They keep to a share of the memory limit, and the buffer manager drops them
// when a query needs the room. Thread-safe.
class PageCache final : public duckdb::ObjectCacheEntry {
 public:
  // A parsed footer stands for one version of its file, since DuckDB parses another when the file's ETag changes.
  struct Key {
    duckdb::shared_ptr<duckdb::ParquetFileMetadataCache> footer;
    const duckdb_parquet::ColumnChunk* chunk;  // in it
  };

  struct Found {
    duckdb::BufferHandle pages;  // not valid if there are none
    bool is_worth_keeping = false;
  };

  static duckdb::shared_ptr<PageCache> of(duckdb::ClientContext& context);
  explicit PageCache(duckdb::BufferManager& buffers) : buffers_(buffers) {}

  Found find(const Key& key);
  // A chunk is worth keeping only once it is read again.
  void note_read(const Key& key);
  duckdb::BufferHandle allocate(size_t bytes);
  void keep(const Key& key, const duckdb::BufferHandle& pages);

  static std::string ObjectType() { return "lakelet_pages"; }  // NOLINT(readability-identifier-naming): DuckDB's
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }

 private:
  struct Entry {
    duckdb::weak_ptr<duckdb::ParquetFileMetadataCache> footer;
    const duckdb_parquet::ColumnChunk* chunk;
    uint64_t last_read;
    duckdb::shared_ptr<duckdb::BlockHandle> pages;
    size_t bytes = 0;
  };
  using Entries = std::list<Entry>;  // the least recently read first

  std::optional<Entries::iterator> entry_of(const Key& key);
  void forget(Entries::iterator entry);
  bool make_room(size_t bytes, uint64_t last_read);

  duckdb::BufferManager& buffers_;
  std::mutex mutex_;
  Entries kept_;
  Entries seen_;  // without pages
  std::map<const duckdb_parquet::ColumnChunk*, Entries::iterator> entries_;
  size_t kept_bytes_ = 0;
  uint64_t reads_ = 0;
};

}  // namespace lakelet::engine
