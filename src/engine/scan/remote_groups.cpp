#include "engine/scan/remote_groups.h"

#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <thrift_tools.hpp>

#include "engine/scan/chunk_range.h"

namespace lakelet::engine {
namespace {

using duckdb::idx_t;
using duckdb::ParquetColumnSchema;

// The leaves that get a decoder. With no `wanted` children, those are all.
void add_leaves(const ParquetColumnSchema& column, const duckdb::vector<duckdb::ColumnIndex>& wanted,
                std::vector<size_t>& leaves) {
  if (column.schema_type == duckdb::ParquetColumnSchemaType::FILE_ROW_NUMBER) return;
  if (column.children.empty()) {
    leaves.push_back(column.column_index);
  } else if (wanted.empty()) {
    for (const ParquetColumnSchema& child : column.children) add_leaves(child, wanted, leaves);
  }
  for (const duckdb::ColumnIndex& child : wanted) {
    if (child.GetPrimaryIndex() < column.children.size())
      add_leaves(column.children[child.GetPrimaryIndex()], child.GetChildIndexes(), leaves);
  }
}

bool seeks_value(const duckdb::TableFilter& filter) {
  if (filter.filter_type == duckdb::TableFilterType::CONSTANT_COMPARISON)
    return filter.Cast<duckdb::ConstantFilter>().comparison_type == duckdb::ExpressionType::COMPARE_EQUAL;
  if (filter.filter_type != duckdb::TableFilterType::CONJUNCTION_AND) return false;
  return std::ranges::any_of(filter.Cast<duckdb::ConjunctionAndFilter>().child_filters,
                             [](const auto& child) { return seeks_value(*child); });
}

}  // namespace

RemoteGroups::RemoteGroups(duckdb::ClientContext& context, duckdb::ParquetReader& reader,
                           std::shared_ptr<ReadAhead> scan, std::shared_ptr<remote::RemoteFile> file, int64_t start,
                           const Parts& parts)
    : context_(context),
      reader_(reader),
      size_(file->size() - start),
      group_of_(parts.group_of),
      ahead_(context, std::move(scan), std::move(file), start,
             {.count = parts.count, .ranges_ahead = [this](size_t part) { return ranges_ahead(group_of_(part)); }}) {}

bool RemoteGroups::start(duckdb::ParquetReaderScanState& state, size_t part) {
  const size_t group = group_of_(part);
  if (!enter(state, group)) {
    ahead_.skip(part);
    return false;
  }
  std::vector<ReadAhead::Chunk> chunks = ahead_.take(part, chunks_of(group, is_sparse()));
  auto& transport = static_cast<duckdb::ThriftFileTransport&>(*state.thrift_file_proto->getTransport());
  // The decoder fetches these if a row passes the filters.
  for (const ByteRange& range : chunks_of(group, false)) {
    if (!std::ranges::binary_search(chunks, range, {}, &ReadAhead::Chunk::range))
      transport.RegisterPrefetch(static_cast<idx_t>(range.offset), static_cast<uint64_t>(range.size));
  }
  transport.FinalizeRegistration();
  for (ReadAhead::Chunk& chunk : chunks) {
    const auto offset = static_cast<idx_t>(chunk.range.offset);
    transport.RegisterPrefetch(offset, static_cast<uint64_t>(chunk.range.size), false);
    duckdb::ReadHead& head = *transport.GetReadHead(offset);  // the newest that holds the offset
    head.buffer_ptr = chunk.memory.Ptr();
    head.buffer_handle = std::move(chunk.memory);
    head.data_isset = true;
  }
  return true;
}

// The decoder's first step gives no rows. It only tests the group's statistics and Bloom filters.
bool RemoteGroups::enter(duckdb::ParquetReaderScanState& state, size_t group) const {
  // From the first, the transport learns to read generously where a footer is wrong about a chunk's extent.
  state.prefetch_mode = true;
  reader_.InitializeScan(context_, state, {group});
  state.prefetch_mode = false;
  duckdb::DataChunk nothing;
  reader_.Scan(context_, state, nothing);
  return std::cmp_less(state.offset_in_group, reader_.GetFileMetadata()->row_groups[group].num_rows);
}

std::vector<ByteRange> RemoteGroups::chunks_of(size_t group, bool only_filtered) const {
  std::vector<size_t> leaves;
  for (const duckdb::ColumnIndex& column : reader_.column_indexes) {
    const idx_t place = column.GetPrimaryIndex();
    if (!only_filtered || reader_.filters->filters.contains(place))
      add_leaves(reader_.root_schema->children[place], column.GetChildIndexes(), leaves);
  }
  const auto& chunks = reader_.GetFileMetadata()->row_groups[group].columns;
  std::vector<ByteRange> ranges;
  for (const size_t leaf : leaves) {
    if (leaf >= chunks.size()) continue;
    const ByteRange range = range_of(chunks[leaf].meta_data);
    if (range.offset >= 0 && range.size > 0 && range.size <= size_ - range.offset) ranges.push_back(range);
  }
  std::ranges::sort(ranges);
  ranges.erase(std::ranges::unique(ranges).begin(), ranges.end());
  return ranges;
}

bool RemoteGroups::has_bloom_filter_to_ask(size_t group) const {
  const auto& chunks = reader_.GetFileMetadata()->row_groups[group].columns;
  return std::ranges::any_of(reader_.filters->filters, [&](const auto& entry) {
    const size_t leaf = reader_.root_schema->children[entry.first].column_index;
    return leaf < chunks.size() && chunks[leaf].meta_data.__isset.bloom_filter_offset && seeks_value(*entry.second);
  });
}

std::vector<ByteRange> RemoteGroups::ranges_ahead(size_t group) {
  if (reader_.filters && (has_bloom_filter_to_ask(group) || !enter(probe_, group))) return {};
  return chunks_of(group, is_sparse());
}

}  // namespace lakelet::engine
