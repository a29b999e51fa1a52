#include "engine/commands/parquet_folder.h"

#include <set>

#include "engine/errors.h"
#include "engine/scan/foreign_file.h"
#include "engine/types.h"
#include "model/parallel.h"
#include "model/percent_encoding.h"
#include "model/wording.h"
#include "storage/location.h"
#include "table/publish.h"

namespace lakelet::engine {
namespace {

using duckdb::Value;

// nullopt for what Spark hides, such as _SUCCESS, checksums and _temporary/.
std::optional<FolderValues> folders_of(std::string_view relative) {
  FolderValues folders;
  while (true) {
    const size_t end = relative.find('/');
    const std::string_view name = relative.substr(0, end);
    const size_t equals = end == std::string_view::npos ? end : name.find('=');
    if (name.starts_with('.') || (name.starts_with('_') && equals == std::string_view::npos)) return std::nullopt;
    if (end == std::string_view::npos) return folders;
    if (equals != std::string_view::npos) {
      folders.emplace_back(percent_decode(name.substr(0, equals)), percent_decode(name.substr(equals + 1)));
    }
    relative.remove_prefix(end + 1);
  }
}

// The one value that the transform gives all the file's rows, if its statistics show that there is one.
std::optional<Scalar> value_of_rows(const DataFile& file, const Field& source, const Transform& transform) {
  const ColumnStatistics* column = file.statistics.find(source.id);
  if (column == nullptr || !column->null_count) return std::nullopt;
  if (column->null_count == file.row_count) return Scalar{};
  if (*column->null_count > 0 || is_null(column->lower) || is_null(column->upper)) return std::nullopt;
  if (source.type.is_floating() && column->nan_count != 0) return std::nullopt;
  // Unlike the others, buckets do not keep the order of the values.
  if (transform.kind == TransformKind::kBucket && column->lower != column->upper) return std::nullopt;
  Scalar value = apply(transform, source.type, column->lower);
  if (value != apply(transform, source.type, column->upper)) return std::nullopt;
  return value;
}

bool contradicts(const DataFile& file, FieldId field, const Scalar& value) {
  const ColumnStatistics* column = file.statistics.find(field);
  if (column == nullptr) return false;
  if (is_null(value)) return !is_null(column->lower) || !is_null(column->upper);
  if (column->null_count.value_or(0) > 0) return true;
  if (is_null(column->lower) || is_null(column->upper)) return false;
  if (column->bounds_are_exact && compare(column->lower, column->upper) != 0) return true;
  return compare(value, column->lower) < 0 || compare(value, column->upper) > 0;
}

// Gives each file its statistics and its partition.
class Describer {
 public:
  Describer(duckdb::ClientContext& context, const TableMetadata& table) : context_(context), table_(table) {}

  using Stated = std::map<FieldId, Scalar>;

  // Thread-safe.
  FileSlice describe(const FolderFile& file, const Stated& stated) const {
    std::vector<FieldId> stated_columns;
    for (const auto& [field, value] : stated) stated_columns.push_back(field);
    FileSlice slice{
        .base = describe_foreign_file(context_, table_, file.object.path, file.object.size_bytes, stated_columns),
        .partition = {.spec_id = table_.current_spec().id}};
    if (slice.base.row_count == 0) return slice;
    for (const auto& [field, value] : stated) {
      if (!contradicts(slice.base, field, value)) continue;
      fail(ErrorKind::kInvalid, R"(File {} has other values in "{}" than its folder says. Copy its rows with INSERT)",
           file.object.path, table_.schema.find(field)->name);
    }
    for (const PartitionField& part : table_.current_spec().fields)
      slice.partition.values.push_back(partition_value(slice.base, part, stated));
    return slice;
  }

  Stated stated_values(const FolderFile& file) const {
    Stated values;
    for (const auto& [key, text] : file.folders) {
      const Field* field = table_.schema.find(FieldPath{key});
      if (field == nullptr) continue;
      const auto is_identity = [&](const PartitionField& part) {
        return part.source == field->id && part.transform.kind == TransformKind::kIdentity;
      };
      if (std::ranges::none_of(table_.current_spec().fields, is_identity)) {
        fail(
            ErrorKind::kInvalid,
            R"(File {} has "{}" in its folder's name, but the table is not partitioned by it. ADD PARTITION FIELD first)",
            file.object.path, field->name);
      }
      values[field->id] = is_null_folder(text, field->type) ? Scalar{} : parse(text, *field, file.object.path);
    }
    return values;
  }

 private:
  Scalar parse(const std::string& text, const Field& field, const std::string& path) const {
    Value value;
    std::string problem;
    // A strict cast rounds nothing, but it also refuses month=01.
    const bool is_strict = text.find_first_not_of("0123456789") != std::string::npos;
    if (Value::StringIsValid(text) &&
        Value(text).TryCastAs(context_, to_duckdb(field.type), value, &problem, is_strict)) {
      if (std::optional<Scalar> scalar = to_scalar(value, field.type); scalar && !is_null(*scalar)) return *scalar;
    }
    fail(ErrorKind::kInvalid, R"(The folder of file {} gives "{}" a value that is no {})", path, field.name,
         to_string(field.type));
  }

  Scalar partition_value(const DataFile& file, const PartitionField& part, const Stated& stated) const {
    if (part.transform.kind == TransformKind::kVoid) return {};
    const Field& source = *table_.schema.find(part.source);
    if (const auto found = stated.find(part.source); found != stated.end())
      return apply(part.transform, source.type, found->second);
    if (std::optional<Scalar> value = value_of_rows(file, source, part.transform)) return std::move(*value);
    fail(ErrorKind::kInvalid,
         "Neither the folder nor the statistics of file {} put it in one partition of {}. Copy its rows with INSERT",
         file.path, to_string(part.transform, source.name));
  }

  duckdb::ClientContext& context_;
  const TableMetadata& table_;
};

}  // namespace

bool is_null_folder(std::string_view value, const Type& type) {
  if (value == "__HIVE_DEFAULT_PARTITION__") return true;
  return type.kind != TypeKind::kString && type.kind != TypeKind::kBinary && (value.empty() || value == "NULL");
}

std::vector<FolderFile> list_visible_files(ObjectStore& store, const std::string& location) {
  std::vector<FolderFile> files;
  // Asking each partition's folder for a table would take several requests.
  bool has_table_folders = false;
  for (ObjectInfo& object : store.list(location, {.recursive = true})) {
    const std::string_view relative = relative_to(location, object.path).value();
    for (const char* folder : {"_delta_log/", ".hoodie/", "metadata/"})
      has_table_folders = has_table_folders || relative.find(folder) != std::string_view::npos;
    std::optional<FolderValues> folders = folders_of(relative);
    if (folders && object.size_bytes > 0) files.push_back({std::move(object), std::move(*folders)});
  }
  for (FolderFile& file : files) file.may_be_in_table = has_table_folders;
  return files;
}

void refuse_other_tables(Formats& formats, const std::string& location, const std::vector<FolderFile>& files,
                         const std::string& except) {
  std::set<std::string> distinct;
  for (const FolderFile& file : files) {
    std::string_view folder = file.may_be_in_table ? parent_of(file.object.path) : location;
    while (distinct.emplace(folder).second) folder = parent_of(folder);
  }
  distinct.erase(except);
  const std::vector<std::string> folders(distinct.begin(), distinct.end());
  for_each_in_parallel(folders.size(), footer_threads(location), [&](size_t i) {
    try {
      if (const auto table = formats.detect(folders[i])) {
        fail(ErrorKind::kInvalid, "{} is {} table, whose files may hold deleted rows. Copy its rows with INSERT",
             folders[i], with_article(table->format_name()));
      }
    } catch (const Error& error) {
      // The user may have no right to look into the folders above the source.
      if (error.kind() != ErrorKind::kUnavailable || relative_to(location, folders[i])) throw;
    }
  });
}

void map_names(std::vector<Field>& fields) {
  for (Field& field : fields) {
    if (std::ranges::count(field.mapped_names, field.name) == 0) field.mapped_names.push_back(field.name);
    map_names(field.type.children);
  }
}

std::vector<FileSlice> describe_files(QueryRunner& runner, const TableMetadata& table,
                                      const std::vector<FolderFile>& files) {
  std::vector<FileSlice> slices(files.size());
  runner.with_binder([&](duckdb::Binder&) {
    const Describer describer(runner.context(), table);
    std::map<FolderValues, Describer::Stated> stated;
    for (const FolderFile& file : files) {
      if (!stated.contains(file.folders)) stated.emplace(file.folders, describer.stated_values(file));
    }
    for_each_in_parallel(files.size(), footer_threads(files.front().object.path), [&](size_t i) {
      runner.check_cancelled();
      slices[i] = describer.describe(files[i], stated.at(files[i].folders));
    });
  });
  std::erase_if(slices, [](const FileSlice& slice) { return slice.base.row_count == 0; });
  return slices;
}

}  // namespace lakelet::engine
