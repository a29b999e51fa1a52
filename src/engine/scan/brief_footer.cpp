#include "engine/scan/brief_footer.h"

#include <thrift/protocol/TCompactProtocol.h>
#include <duckdb/storage/object_cache.hpp>

#include "codec/parquet/sparse/input.h"
#include "engine/io/store_file_system.h"

namespace lakelet::engine {
namespace {

namespace thrift = duckdb_apache::thrift;

class BytesTransport final : public thrift::transport::TVirtualTransport<BytesTransport> {
 public:
  explicit BytesTransport(std::string_view bytes) : input_(bytes) {}

  uint32_t read(uint8_t* out, uint32_t size) {  // NOLINT(*-shadowing-base-method): as Thrift intends
    return static_cast<uint32_t>(input_.take(size).copy(reinterpret_cast<char*>(out), size));
  }

 private:
  parquet::sparse::Input input_;
};

duckdb::unique_ptr<duckdb_parquet::FileMetaData> parse(std::string_view footer) {
  const auto most = static_cast<int32_t>(footer.size());
  thrift::protocol::TCompactProtocolT<BytesTransport> protocol(std::make_shared<BytesTransport>(footer), most, most);
  auto metadata = duckdb::make_uniq<duckdb_parquet::FileMetaData>();
  try {
    metadata->read(&protocol);
  } catch (const thrift::TException& error) {
    fail(ErrorKind::kCorrupt, "its footer is damaged: {}", error.what());
  }
  return metadata;
}

struct CacheEntry final : duckdb::ObjectCacheEntry, BriefFooter {
  static std::string ObjectType() { return "lakelet_brief_footer"; }  // NOLINT(readability-identifier-naming)
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override {
    size_t bytes = for_duckdb->GetEstimatedCacheMemory().GetIndex();
    for (const parquet::sparse::StoredGroup& group : layout.groups)
      bytes += sizeof group + (group.chunks.capacity() * sizeof(parquet::sparse::StoredChunk));
    return bytes;
  }
};

}  // namespace

duckdb::shared_ptr<const BriefFooter> brief_footer_of(duckdb::ClientContext& context, const DataFile& file,
                                                      ObjectReader& bytes) {
  duckdb::CachingFileSystem files = duckdb::CachingFileSystem::Get(context);
  const auto handle = files.OpenFile(context, table_file(file), duckdb::FileFlags::FILE_FLAGS_READ);
  duckdb::ObjectCache& cache = duckdb::ObjectCache::GetObjectCache(context);
  const std::string key = CacheEntry::ObjectType() + ':' + file.path;
  auto entry = cache.Get<CacheEntry>(key);
  if (entry && entry->for_duckdb->IsValid(*handle)) return entry;

  entry = duckdb::make_shared_ptr<CacheEntry>();
  entry->layout = parquet::sparse::read_layout(bytes);
  const std::string& footer = entry->layout.footer_without_groups;
  auto metadata = parse(footer);
  auto geometry = duckdb::GeoParquetFileMetadata::TryRead(*metadata, context);
  entry->for_duckdb = duckdb::make_shared_ptr<duckdb::ParquetFileMetadataCache>(
      std::move(metadata), *handle, std::move(geometry), duckdb::make_uniq<duckdb_parquet::FileCryptoMetaData>(),
      footer.size());
  cache.Put(key, entry);
  return entry;
}

}  // namespace lakelet::engine
