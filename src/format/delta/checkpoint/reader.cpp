#include "format/delta/checkpoint/reader.h"

#include <algorithm>
#include <exception>
#include <set>

#include "codec/parquet/sparse/reader.h"
#include "format/damage.h"
#include "format/delta/checkpoint/file_rows.h"
#include "format/delta/log/action_parser.h"
#include "format/delta/stats/stats_json.h"
#include "model/format_text.h"
#include "storage/location.h"

namespace lakelet::delta {
namespace {

bool is_json(const ObjectInfo& file) { return file.path.ends_with(".json"); }

void read_batches(const TableFolder& folder, const DataFile& file, const Schema& schema,
                  const std::function<void(const RowBatch&)>& consume) {
  try {
    folder.services.parquet_reader->read(file, schema, consume);
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    const bool is_sidecar = parent_of(file.path).ends_with("_sidecars");
    const std::string cause = folder.store().head(file.path) ? format_text("damaged ({})", error.what()) : "missing";
    folder.refuse(ErrorKind::kCorrupt, "the checkpoint {} {} is {}. Restore it from a copy.",
                  is_sidecar ? "sidecar" : "file", file_name_of(file.path), cause);
  }
}

MetadataAction to_metadata(const Column& column, size_t row) {
  MetadataAction metadata{.id = std::string(column["id"].text(row)),
                          .name = column["name"].optional_text(row),
                          .description = column["description"].optional_text(row),
                          .schema_json = std::string(column["schemaString"].text(row)),
                          .partition_columns = column["partitionColumns"].texts(row),
                          .created_millis = column["createdTime"].value<int64_t>(row),
                          .configuration = column["configuration"].properties(row)};
  if (const Column format = column["format"]; format.has(row)) {
    metadata.provider = format["provider"].optional_text(format.inner(row)).value_or(metadata.provider);
    metadata.format_options = format["options"].properties(format.inner(row));
  }
  return metadata;
}

void read_head_batch(const TableFolder& folder, const Schema& schema, const RowBatch& batch, Actions& head) {
  const auto for_each = [&](std::string_view name, std::string_view key, const auto& visit) {
    const Column column = Column::of(schema, batch, name);
    for_each_action(column, key, batch.rows, [&](size_t row) { visit(column, row); });
  };
  for_each("protocol", "minReaderVersion", [&](const Column& column, size_t row) {
    head.protocol = {.reader_version = column["minReaderVersion"].value<int32_t>(row).value_or(1),
                     .writer_version = column["minWriterVersion"].value<int32_t>(row).value_or(1),
                     .reader_features = column["readerFeatures"].texts(row),
                     .writer_features = column["writerFeatures"].texts(row)};
  });
  for_each("metaData", "id", [&](const Column& column, size_t row) { head.metadata = to_metadata(column, row); });
  for_each("txn", "appId", [&](const Column& column, size_t row) {
    head.transactions.push_back({.application = std::string(column["appId"].text(row)),
                                 .version = column["version"].value<int64_t>(row).value_or(0),
                                 .updated_millis = column["lastUpdated"].value<int64_t>(row)});
  });
  for_each("domainMetadata", "domain", [&](const Column& column, size_t row) {
    head.domains.push_back({.domain = std::string(column["domain"].text(row)),
                            .configuration = std::string(column["configuration"].text(row)),
                            .removed = column["removed"].flag(row).value_or(false)});
  });
  for_each("sidecar", "path", [&](const Column& column, size_t row) {
    head.sidecars.push_back(
        to_sidecar(folder, column["path"].text(row), column["sizeInBytes"].value<int64_t>(row).value_or(0)));
  });
}

// A writer that does not keep the head in a row group of its own leaves it among as many NULLs as there are files.
bool read_head_sparsely(const TableFolder& folder, const DataFile& file, const Schema& schema, Actions& head) {
  if (!is_worth_sparse_reads({&file, 1})) return false;
  const size_t sidecars = head.sidecars.size();
  try {
    parquet::sparse::Reader(folder.store().open(file.path, file.size_bytes))
        .read(schema, [&](const RowBatch& batch, std::span<const int64_t> /*repeats*/) {
          read_head_batch(folder, schema, batch, head);
        });
    return true;
  } catch (const Error& error) {
    if (!calls_for_row_reader(error)) throw;
    // The other actions may come twice.
    head.sidecars.resize(sidecars);
    return false;
  }
}

void read_files(const TableFolder& folder, const DataFile& source, Field column, FileActionKind kind,
                FileBlock& block) {
  const Schema schema{{std::move(column)}};
  read_batches(folder, source, schema, [&](const RowBatch& batch) {
    read_file_batch(Column(schema.fields[0], batch.columns[0]), batch.rows, kind, block);
  });
}

// Gives the files of `source`, which start at `first_row`, the statistics that it holds only as structs.
void fill_parsed_stats(const TableFolder& folder, const DataFile& source, const TableDefinition& definition,
                       size_t first_row, FileBlock& block) try {
  const TableMetadata table = to_table_metadata(folder, definition);
  const StatsLayout layout = StatsLayout::of_all(table);
  const Schema schema{
      {make_struct("add", {make_column("path", {.kind = TypeKind::kString}), parsed_stats_column(layout)})}};
  size_t next = first_row;
  read_batches(folder, source, schema, [&](const RowBatch& batch) {
    const Column add(schema.fields[0], batch.columns[0]);
    const Column parsed = add["stats_parsed"];
    const Column path = add["path"];
    for_each_action(add, "path", batch.rows, [&](size_t row) {
      const size_t file = next++;
      if (!parsed.has(row) || file >= block.size() || !block[file].stats.empty() || block[file].path != path.text(row))
        return;
      block.set_stats(file, format_stats(layout, read_parsed_stats(layout, parsed, row)));
    });
  });
} catch (const Error& error) {
  // Statistics are optional, so those of other types than the schema's are done without.
  if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kCancelled) throw;
}

[[noreturn]] void refuse_incomplete(const TableFolder& folder, const LogListing& listing, int64_t version) {
  folder.refuse(ErrorKind::kCorrupt,
                "its log has a gap: commit {} is missing, and no checkpoint covers it. Restore the log from a copy.",
                listing.missing_commit(version));
}

}  // namespace

bool is_worth_sparse_reads(std::span<const DataFile> files) {
  constexpr int64_t kLeastBytes = int64_t{128} << 10;
  int64_t bytes = 0;
  for (const DataFile& file : files) {
    if (is_remote(file.path)) return false;
    bytes += std::clamp<int64_t>(file.size_bytes, 0, kLeastBytes);
  }
  return bytes >= kLeastBytes;
}

bool calls_for_row_reader(const Error& error) {
  return error.kind() != ErrorKind::kUnavailable && error.kind() != ErrorKind::kCancelled;
}

Actions read_checkpoint_head(const TableFolder& folder, const Checkpoint& checkpoint) {
  static const Schema kSchema{
      {protocol_column(), metadata_column(), transaction_column(), domain_column(), sidecar_column()}};
  Actions head;
  for (const ObjectInfo& part : checkpoint.parts) {
    if (is_json(part)) {
      read_actions(folder, {&part.path, 1}, head);
      continue;
    }
    const DataFile file{.path = part.path, .size_bytes = part.size_bytes};
    if (read_head_sparsely(folder, file, kSchema, head)) continue;
    read_batches(folder, file, kSchema, [&](const RowBatch& batch) { read_head_batch(folder, kSchema, batch, head); });
  }
  if (!head.protocol || !head.metadata) {
    folder.refuse(ErrorKind::kCorrupt, "the checkpoint of version {} has no {} action. Restore it from a copy.",
                  checkpoint.version, head.protocol ? "metaData" : "protocol");
  }
  return head;
}

std::vector<DataFile> file_action_sources(const Checkpoint& checkpoint, const Actions& head) {
  std::vector<DataFile> sources = head.sidecars;
  for (const ObjectInfo& part : checkpoint.parts) {
    if (!is_json(part)) sources.push_back({.path = part.path, .size_bytes = part.size_bytes});
  }
  return sources;
}

FileBlock read_checkpoint_adds(const TableFolder& folder, const std::vector<DataFile>& sources,
                               const TableDefinition& definition) {
  FileBlock block;
  for (const DataFile& source : sources) {
    const size_t first_row = block.size();
    read_files(folder, source, needed_add_column(definition), FileActionKind::kAdd, block);
    if (lacks_stats(block, first_row)) fill_parsed_stats(folder, source, definition, first_row, block);
  }
  return block;
}

FileBlock read_tombstones(const TableFolder& folder, int64_t version) {
  LogListing listing = list_recent_log(folder, version);
  auto [segment, actions] = open_segment(folder, listing, version);
  if (segment.checkpoint) {
    for (const DataFile& source : file_action_sources(*segment.checkpoint, actions)) {
      read_files(folder, source, remove_column(), FileActionKind::kRemove, actions.files);
    }
  }
  read_actions(folder, segment.tail, actions);

  FileBlock tombstones;
  std::set<std::pair<std::string, std::string>> settled;
  std::string buffer;
  for (size_t row = actions.files.size(); row-- > 0;) {
    const FileAction file = actions.files[row];
    if (file.kind == FileActionKind::kChangeData) continue;
    const std::string vector = file.extras.vector ? file.extras.vector->unique_id() : "";
    const bool is_newest = settled.emplace(folder.path_key(file.path, buffer), vector).second;
    if (is_newest && file.kind == FileActionKind::kRemove) tombstones.append(file);
  }
  return tombstones;
}

OpenedSegment open_segment(const TableFolder& folder, const LogListing& listing, int64_t version) {
  std::exception_ptr first_failure;
  for (LogSegment& segment : listing.segments_of(version)) {
    try {
      Actions head = segment.checkpoint ? read_checkpoint_head(folder, *segment.checkpoint) : Actions();
      return {std::move(segment), std::move(head)};
    } catch (const Error& error) {
      if (!shows_damage(error)) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  refuse_incomplete(folder, listing, version);
}

}  // namespace lakelet::delta
