#include <set>

#include "engine/commands/commands.h"
#include "engine/commands/parquet_folder.h"
#include "engine/commands/procedures/procedures.h"
#include "engine/commands/registration.h"
#include "engine/errors.h"
#include "engine/write/table_write.h"
#include "model/text.h"
#include "model/wording.h"
#include "storage/location.h"

namespace lakelet::engine::procedures {
namespace {

using duckdb::Value;

std::string source_location(const std::string& source) {
  const dialect::QualifiedName name = dialect::parse_name(source);
  const bool is_path = equals_ignoring_case(name.space, "parquet") || name.space == dialect::kLocationSchemaSuffix;
  if (!is_path || !name.catalog.empty()) {
    fail(ErrorKind::kUnsupported,
         "The source_table must be Parquet files, as in '`parquet`.`/data/events`'. Copy the rows of {} with INSERT",
         source);
  }
  return normalize_location(name.name);
}

bool passes(const FolderFile& file, const Properties& filter) {
  return std::ranges::all_of(filter, [&](const auto& wanted) {
    const auto folder = std::ranges::find_if(
        file.folders, [&](const auto& entry) { return equals_ignoring_case(entry.first, wanted.first); });
    if (folder == file.folders.end()) {
      fail(ErrorKind::kInvalid, "The partition_filter names {0}, but {1} lies in no folder {0}=value", wanted.first,
           file.object.path);
    }
    return folder->second == wanted.second;
  });
}

std::vector<FolderFile> list_source(const Invocation& call, const std::string& location) {
  ObjectStore& store = *call.services().store;
  std::vector<FolderFile> files = list_visible_files(store, location);
  if (files.empty()) {
    if (std::optional<ObjectInfo> object = store.head(location)) files.push_back({std::move(*object), {}});
  }
  const Properties filter = call.arguments.text_map("partition_filter");
  std::erase_if(files, [&](const FolderFile& file) { return !passes(file, filter); });
  if (files.empty()) {
    fail(ErrorKind::kNotFound, "There are no files at {}{}", location,
         filter.empty() ? "" : " that fit the partition_filter");
  }
  const std::string own = call.table()->log()->location();
  refuse_other_tables(call.runner.workspace().database().formats(), location, files, location == own ? "" : own);
  return files;
}

void refuse_duplicates(Transaction& table, const std::vector<FolderFile>& files) {
  table.record_read(Predicate::always());
  std::set<std::string> present;
  for (FileSlice& file : table.view()->files({}).files) present.insert(std::move(file.base.path));
  for (const FolderFile& file : files) {
    if (!present.contains(file.object.path)) continue;
    fail(ErrorKind::kInvalid, "Table {} has the file {} already, and its rows would be there twice. Leave it out",
         table.label(), file.object.path);
  }
}

}  // namespace

Rows add_files(const Invocation& call) {
  const std::shared_ptr<Transaction> table = call.table();
  if (!table->log()->edits_history()) {
    fail(ErrorKind::kUnsupported, "Table {} is {} table, which takes no files as they are. Copy the rows with INSERT",
         table->label(), with_article(table->log()->format_name()));
  }
  TableWrite write(call.runner, table, Operation::kAppend);
  const std::vector<FolderFile> files = list_source(call, source_location(call.arguments.text("source_table").value()));
  // Two entries of one file could not be told apart by a later DELETE, so the check cannot be turned off.
  refuse_duplicates(*table, files);

  auto mapped = std::make_shared<TableMetadata>(write.table());
  map_names(mapped->schema.fields);
  std::vector<FileSlice> slices = describe_files(call.runner, *mapped, files);
  std::set<std::string> partitions;
  for (const FileSlice& slice : slices) partitions.insert(slice.partition.identity());
  const int64_t added = std::ssize(slices);
  write.import_files(std::move(slices), mapped);
  call.commit();
  return {{Value::BIGINT(added), Value::BIGINT(std::ssize(partitions))}};
}

Rows register_table(const Invocation& call) {
  Workspace& workspace = call.runner.workspace();
  if (format_of_location_schema(call.name.space) || call.name.name.find(dialect::kPathSeparator) != std::string::npos)
    fail(ErrorKind::kInvalid, "Argument table must be the new table's name, such as 'sales.orders'");
  require_namespace(call.runner, call.name);
  const std::string file = normalize_location(call.arguments.text("metadata_file").value());
  const std::shared_ptr<TableLog> log = workspace.database().formats().detect(file);
  const SnapshotPtr snapshot = log ? log->latest() : nullptr;
  if (!snapshot) fail(ErrorKind::kNotFound, "There is no table's metadata file at {}. Check the path", file);

  const std::vector<FileSlice> files = snapshot->files({}).files;
  int64_t records = 0;
  for (const FileSlice& slice : files) records += slice.base.row_count.value_or(0);
  const bool has_snapshot = !log->history(*snapshot, 1).empty();
  if (!workspace.find(call.name)) refuse_second_authority(call.runner, call.name, *log);
  if (workspace.find(call.name) || !workspace.catalog_of(call.name).register_table(call.name, *log))
    fail(ErrorKind::kInvalid, "Table {} already exists. Drop it, or choose another name", call.name.to_string());
  if (!has_snapshot) return {{Value(), Value(), Value()}};
  return {{Value::BIGINT(static_cast<int64_t>(snapshot->version())), Value::BIGINT(records),
           Value::BIGINT(std::ssize(files))}};
}

}  // namespace lakelet::engine::procedures
