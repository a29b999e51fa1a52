#include "engine/commands/convert.h"

#include <mutex>

#include "engine/commands/commands.h"
#include "engine/commands/convert_schema.h"
#include "engine/commands/parquet_folder.h"
#include "engine/errors.h"
#include "engine/scan/foreign_file.h"
#include "engine/types.h"
#include "model/parallel.h"
#include "model/text.h"
#include "model/wording.h"
#include "storage/location.h"
#include "table/alter.h"
#include "table/publish.h"

namespace lakelet::engine {
namespace {

constexpr const char* kAction = "CONVERT";

std::vector<std::string> keys_of(const FolderFile& file) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : file.folders) keys.push_back(key);
  return keys;
}

bool are_same_keys(const std::vector<std::string>& left, const std::vector<std::string>& right) {
  return left.size() == right.size() &&
         std::is_permutation(left.begin(), left.end(), right.begin(), equals_ignoring_case);
}

class Conversion {
 public:
  Conversion(QueryRunner& runner, const dialect::Convert& convert, std::string location)
      : runner_(runner),
        workspace_(runner.workspace()),
        formats_(workspace_.database().formats()),
        convert_(convert),
        location_(std::move(location)) {}

  Outcome run() {
    const std::shared_ptr<TableLog> log = formats_.open(location_, convert_.format);
    if (const auto existing = formats_.detect(location_)) {
      if (existing->format_name() == log->format_name()) return done(kAction, location_, "it is a table already");
      fail(ErrorKind::kInvalid, "it is {} table. CALL publish('''{}''', '{}') makes it readable as {} too",
           with_article(existing->format_name()), location_, log->format_name(), log->format_name());
    }
    list_files();
    TableMetadata wanted;
    for (Field& column : with_partition_columns(merge_columns())) alter::add_field(wanted, {}, std::move(column));
    map_names(wanted.schema.fields);
    for (const std::string& key : keys_)
      wanted.partition_specs.back().fields.push_back({.source = wanted.schema.find(FieldPath{key})->id});
    TableMetadata table = log->adapt(nullptr, std::move(wanted), true);
    if (table.layout.matching == FieldMatching::kByStoredId && two_level_list_) {
      fail(ErrorKind::kUnsupported, "{} as a two-level list, which Spark misreads in {} tables. Choose another format",
           *two_level_list_, log->format_name());
    }
    TableMetadata mapped = table;
    map_names(mapped.schema.fields);
    Edit edit{
        .operation = Operation::kConvert, .added = describe_files(runner_, mapped, files_), .imports_files = true};
    for (const FileSlice& file : edit.added) edit.rows.inserted += file.base.row_count.value();

    const auto transaction =
        workspace_.open_for_creation({std::string(dialect::kLocationSchemaSuffix), location_}, log);
    if (transaction->view()) fail(ErrorKind::kConflict, "another writer made it a table meanwhile");
    Outcome outcome =
        done(kAction, location_,
             format_text("{} of {}", counted(edit.added.size(), "file"), counted(edit.rows.inserted, "row")));
    workspace_.begin_writing(transaction);
    transaction->set_metadata(std::move(table), Operation::kConvert);
    transaction->apply(std::move(edit));
    return outcome;
  }

 private:
  void list_files() {
    ObjectStore& store = *formats_.services().store;
    files_ = list_visible_files(store, location_);
    if (files_.empty()) fail(ErrorKind::kNotFound, "it is no folder with Parquet files. Check the path");
    refuse_other_tables(formats_, location_, files_);
    if (!store.list(child_of(location_, "_spark_metadata"), {}).empty()) {
      fail(ErrorKind::kUnsupported,
           "a Spark stream wrote it, and only its _spark_metadata tells which files count. Copy its rows with Spark");
    }
    const std::vector<std::string> first = keys_of(files_.front());
    for (const FolderFile& file : files_) {
      if (are_same_keys(first, keys_of(file))) continue;
      fail(ErrorKind::kInvalid, "{} and {} lie in folders of different partition columns. Move one of them",
           files_.front().object.path, file.object.path);
    }
    for (const dialect::ColumnDefinition& column : convert_.partition_columns) keys_.push_back(column.path.at(0));
    if (keys_.empty()) keys_ = first;
    if (!are_same_keys(keys_, first)) {
      fail(ErrorKind::kInvalid, "its folders are partitioned by ({}), not by ({}). Correct or leave out PARTITIONED BY",
           join(first, ", "), join(keys_, ", "));
    }
    for (const std::string& key : keys_) {
      const auto is_key = [&](const std::string& other) { return equals_ignoring_case(key, other); };
      if (std::ranges::count_if(keys_, is_key) == 1 && !key.empty() && duckdb::Value::StringIsValid(key)) continue;
      fail(ErrorKind::kInvalid, "the folders of {} name a column twice, or not in UTF-8. Rename them",
           files_.front().object.path);
    }
  }

  std::vector<Field> merge_columns() {
    // Each distinct schema with its first file, so that the columns' order does not depend on the threads.
    std::vector<std::pair<size_t, StoredColumns>> schemas;
    std::mutex mutex;
    for_each_in_parallel(files_.size(), footer_threads(location_), [&](size_t i) {
      runner_.check_cancelled();
      const ObjectInfo& file = files_[i].object;
      Footer footer = read_footer(runner_.context(), {.path = file.path, .size_bytes = file.size_bytes}, nullptr);
      const std::scoped_lock lock(mutex);
      for (auto& [first, columns] : schemas) {
        if (columns != footer.columns) continue;
        first = std::min(first, i);
        return;
      }
      schemas.emplace_back(i, std::move(footer.columns));
    });
    std::map<size_t, const StoredColumns*> ordered;
    for (const auto& [first, columns] : schemas) ordered.emplace(first, &columns);
    std::vector<Field> fields;
    for (const auto& [first, columns] : ordered) {
      const std::string& path = files_[first].object.path;
      merge_schema(fields, *columns, path);
      for (const StoredColumn& column : *columns) {
        if (const auto list = find_two_level_list(column))
          two_level_list_ = format_text(R"({} stores "{}")", path, *list);
      }
    }
    give_types_to_nulls(fields);
    return fields;
  }

  std::vector<Field> with_partition_columns(std::vector<Field> columns) const {
    for (size_t i = 0; i < keys_.size(); ++i) {
      const std::string& key = keys_[i];
      std::optional<size_t> position = position_among(columns, key);
      if (!position) {
        position = columns.size();
        columns.push_back({.name = key, .type = infer_partition_type(files_, key)});
      }
      if (convert_.partition_columns.empty()) continue;
      columns[*position].type = field_from_duckdb(key, runner_.parse_type(convert_.partition_columns[i].type)).type;
    }
    return columns;
  }

  QueryRunner& runner_;
  Workspace& workspace_;
  Formats& formats_;
  const dialect::Convert& convert_;
  std::string location_;
  std::vector<FolderFile> files_;
  std::vector<std::string> keys_;
  std::optional<std::string> two_level_list_;  // which file has one, in words
};

}  // namespace

Outcome convert_folder(QueryRunner& runner, const dialect::Convert& convert) {
  refuse_inside_transaction(runner, kAction);
  if (convert.location.empty()) fail(ErrorKind::kInvalid, "CONVERT needs a folder, and was given an empty path");
  const std::string location = normalize_location(convert.location);
  return in_context("Cannot convert " + location, [&] { return Conversion(runner, convert, location).run(); });
}

}  // namespace lakelet::engine
