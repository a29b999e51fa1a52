#include "format/delta/checkpoint/file_rows.h"

namespace lakelet::delta {
namespace {

std::optional<VectorDescriptor> to_vector(const Column& column, size_t outer_row) {
  if (!column.has(outer_row)) return std::nullopt;
  const size_t row = column.inner(outer_row);
  const std::string_view storage_type = column["storageType"].text(row);
  if (storage_type.empty()) return std::nullopt;
  return VectorDescriptor{.storage_type = storage_type.size() == 1 ? storage_type.front() : '?',
                          .path_or_inline = column["pathOrInlineDv"].text(row),
                          .offset = column["offset"].value<int32_t>(row),
                          .size_bytes = column["sizeInBytes"].value<int32_t>(row).value_or(0),
                          .cardinality = column["cardinality"].value<int64_t>(row).value_or(0)};
}

}  // namespace

void read_file_batch(const Column& action, size_t rows, FileActionKind kind, FileBlock& block) {
  const Column path = action["path"];
  const Column partition_values = action["partitionValues"];
  const Column size = action["size"];
  const Column time = action[kind == FileActionKind::kAdd ? "modificationTime" : "deletionTimestamp"];
  const Column stats = action["stats"];
  const Column vector = action["deletionVector"];
  const Column base_row_id = action["baseRowId"];
  const Column commit_version = action["defaultRowCommitVersion"];
  const Column tags = action["tags"];
  const Column clustering_provider = action["clusteringProvider"];
  std::string partition_buffer;
  std::string tag_buffer;
  for_each_action(action, "path", rows, [&](size_t row) {
    block.append({.kind = kind,
                  .data_change = false,
                  .path = path.text(row),
                  .partition_values = partition_values.packed(row, partition_buffer),
                  .size_bytes = size.value<int64_t>(row).value_or(0),
                  .time_millis = time.value<int64_t>(row).value_or(0),
                  .stats = stats.text(row),
                  .extras = {.vector = to_vector(vector, row),
                             .base_row_id = base_row_id.value<int64_t>(row),
                             .default_row_commit_version = commit_version.value<int64_t>(row),
                             .tags = tags.packed(row, tag_buffer),
                             .clustering_provider = clustering_provider.text(row)}});
  });
}

// Decoding takes time even for a column of NULLs, so this has none that the table cannot use.
Field needed_add_column(const TableDefinition& definition) {
  const Protocol& protocol = definition.protocol;
  Field column = add_column();
  std::erase_if(column.type.children, [&](const Field& field) {
    if (field.name == "partitionValues") return definition.metadata.partition_columns.empty();
    if (field.name == "deletionVector") return !protocol.supports(feature::kDeletionVectors);
    if (field.name == "baseRowId" || field.name == "defaultRowCommitVersion")
      return !protocol.supports(feature::kRowTracking);
    if (field.name == "clusteringProvider") return !protocol.supports(feature::kClustering);
    return field.name == "dataChange";
  });
  return column;
}

bool lacks_stats(const FileBlock& block, size_t first_row) {
  for (size_t row = first_row; row < block.size(); ++row) {
    if (block[row].stats.empty()) return true;
  }
  return false;
}

}  // namespace lakelet::delta
