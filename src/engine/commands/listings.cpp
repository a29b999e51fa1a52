#include "engine/commands/listings.h"

#include <duckdb/parser/tableref/column_data_ref.hpp>

#include "engine/access/guard.h"
#include "engine/commands/commands.h"
#include "engine/commands/descriptions.h"
#include "engine/errors.h"
#include "engine/index/commands.h"
#include "engine/names.h"
#include "engine/types.h"
#include "engine/vector_import.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

LogicalType text_map() { return LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR); }

Value number(std::optional<int64_t> value) { return value ? Value::BIGINT(*value) : Value(); }

Value text(const std::optional<std::string>& value) { return value ? Value(*value) : Value(); }

Value map_of(const Properties& properties) {
  duckdb::vector<Value> keys;
  duckdb::vector<Value> values;
  for (const auto& [key, value] : properties) {
    keys.emplace_back(key);
    values.emplace_back(value);
  }
  return Value::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR, std::move(keys), std::move(values));
}

// nullopt under a transform that Lakelet does not know.
std::optional<Type> type_of(const PartitionField& field, const TableMetadata& table) {
  const Schema dropped{table.layout.dropped_partition_sources};
  const Field* source = table.schema.find(field.source);
  if (source == nullptr) source = dropped.find(field.source);
  if (source == nullptr || !applies_to(field.transform, source->type)) return std::nullopt;
  return result_type(field.transform, source->type);
}

Value map_of(const Partition& partition, const TableMetadata& table) {
  duckdb::vector<Value> keys;
  duckdb::vector<Value> values;
  const PartitionSpec& spec = table.spec(partition.spec_id);
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    const Scalar& value = partition.values[i];
    keys.emplace_back(field.name);
    const std::optional<Type> type = type_of(field, table);
    values.push_back(is_null(value) || !type ? Value(LogicalType::VARCHAR) : Value(to_string(value, *type)));
  }
  return Value::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR, std::move(keys), std::move(values));
}

// A commit's parameters quote its conditions, and its counts include hidden rows.
bool hides_details(Workspace& workspace, const Transaction& table) {
  access::Guard* guard = access::Guard::of(workspace);
  if (guard == nullptr) return false;
  guard->require_some_column(guard->identity_of(*table.log()));
  return guard->is_restricted(guard->identity_of(*table.log()));
}

Listing history_of(Workspace& workspace, const Transaction& table, std::optional<size_t> limit) {
  const bool is_brief = hides_details(workspace, table);
  Listing listing({{"version", LogicalType::BIGINT},
                   {"timestamp", LogicalType::TIMESTAMP_TZ},
                   {"operation", LogicalType::VARCHAR},
                   {"user_name", LogicalType::VARCHAR},
                   {"engine", LogicalType::VARCHAR},
                   {"rows_inserted", LogicalType::BIGINT},
                   {"rows_updated", LogicalType::BIGINT},
                   {"rows_deleted", LogicalType::BIGINT},
                   {"files_added", LogicalType::BIGINT},
                   {"files_removed", LogicalType::BIGINT},
                   {"parameters", text_map()},
                   {"metrics", text_map()}});
  if (!table.base()) return listing;
  for (HistoryEntry& entry : table.log()->history(*table.base(), limit)) {
    if (is_brief) entry = {.version = entry.version, .timestamp = entry.timestamp, .operation = entry.operation};
    listing.add({number(static_cast<int64_t>(entry.version)), to_value(entry.timestamp), Value(entry.operation),
                 text(entry.user), text(entry.engine), number(entry.rows_inserted), number(entry.rows_updated),
                 number(entry.rows_deleted), number(entry.files_added), number(entry.files_removed),
                 map_of(entry.parameters), map_of(entry.metrics)});
  }
  return listing;
}

Listing files_of(const Transaction& table) {
  Listing listing({{"path", LogicalType::VARCHAR},
                   {"size_bytes", LogicalType::BIGINT},
                   {"row_count", LogicalType::BIGINT},
                   {"deleted_rows", LogicalType::BIGINT},
                   {"partition", text_map()}});
  const SnapshotPtr snapshot = table.view();
  for (const FileSlice& file : snapshot->files({}).files) {
    listing.add({Value(file.base.path), number(file.base.size_bytes), number(file.base.row_count),
                 number(file.deleted_rows()), map_of(file.partition, *snapshot->metadata())});
  }
  return listing;
}

Listing properties_of(const TableMetadata& table) {
  Properties properties = table.properties;
  properties["write_mode"] = table.write_mode == WriteMode::kMergeOnRead ? "merge_on_read" : "copy_on_write";
  if (table.ordering_field) properties["ordering_field"] = table.schema.find(*table.ordering_field)->name;
  if (!table.comment.empty()) properties["comment"] = table.comment;
  Listing listing({{"key", LogicalType::VARCHAR}, {"value", LogicalType::VARCHAR}});
  for (const auto& [key, value] : properties) listing.add({Value(key), Value(value)});
  return listing;
}

// Inside a view, a name is looked for where the view is.
dialect::QualifiedName as_bound(duckdb::Binder& binder, dialect::QualifiedName name) {
  if (format_of_location_schema(name.space)) return name;
  const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, name.name);
  auto entry = binder.EntryRetriever().GetEntry(name.catalog, name.space, lookup, duckdb::OnEntryNotFound::RETURN_NULL);
  if (!entry || name.name.find(dialect::kPathSeparator) != std::string::npos) return name;
  return {entry->ParentCatalog().GetName(), entry->ParentSchema().name, name.name};
}

ast::Table bind_files(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  return called_by_duckdb([&] {
    return files_of(*Workspace::of(context).open(listed_table(context, input))).as_table(input.table_function.name);
  });
}

ast::Table bind_history(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  return called_by_duckdb([&] {
    Workspace& workspace = Workspace::of(context);
    return history_of(workspace, *workspace.open(named_table(context, input)), std::nullopt)
        .as_table(input.table_function.name);
  });
}

}  // namespace

TableName listed_table(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  const TableName name = named_table(context, input);
  if (access::Guard* guard = access::Guard::of(context))
    guard->require_whole(Privilege::kSelect, guard->identity_of(name));
  return name;
}

TableName named_table(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  const std::string& function = input.table_function.name;
  if (input.inputs[0].IsNull()) fail(ErrorKind::kInvalid, "{} needs a table's name, not NULL", function);
  const std::optional<TableName> name =
      resolve_name(context, as_bound(*input.binder, dialect::parse_name(input.inputs[0].ToString())));
  if (!name)
    fail(ErrorKind::kInvalid, "{} needs a table of the lake, and {} is not one", function, input.inputs[0].ToString());
  input.binder->SetAlwaysRequireRebind();
  return *name;
}

Listing::Listing(const duckdb::child_list_t<LogicalType>& columns) {
  duckdb::vector<LogicalType> types;
  for (const auto& [name, type] : columns) {
    names_.push_back(name);
    types.push_back(type);
  }
  pending_->Initialize(duckdb::Allocator::DefaultAllocator(), types);
  rows_ = duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(), std::move(types));
}

void Listing::add(const std::vector<Value>& row) {
  if (pending_->size() == STANDARD_VECTOR_SIZE) {
    rows_->Append(*pending_);
    pending_->Reset();
  }
  for (size_t i = 0; i < row.size(); ++i) pending_->SetValue(i, pending_->size(), row[i]);
  pending_->SetCardinality(pending_->size() + 1);
}

void Listing::add(const Schema& schema, const RowBatch& rows) {
  for (size_t first = 0; first < rows.rows; first += STANDARD_VECTOR_SIZE) {
    rows_->Append(*pending_);
    pending_->Reset();
    pending_->SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, rows.rows - first));
    for (size_t i = 0; i < rows.columns.size(); ++i)
      import_column(rows.columns[i], schema.fields[i].type, first, pending_->size(), pending_->data[i]);
  }
}

ast::Table Listing::as_table(const std::string& alias) && {
  rows_->Append(*pending_);
  auto table = duckdb::make_uniq<duckdb::ColumnDataRef>(std::move(rows_), std::move(names_));
  table->alias = alias;
  return table;
}

Outcome Listing::show(QueryRunner& runner, ast::Expression where) && {
  return {.rows = runner.run(ast::statement(
              ast::select(ast::list(ast::star()), std::move(*this).as_table("listing"), std::move(where))))};
}

Value properties_as_map(const Properties& properties) { return map_of(properties); }

Value partition_as_map(const Partition& partition, const TableMetadata& table) { return map_of(partition, table); }

void register_listing_functions(duckdb::ExtensionLoader& loader) {
  for (const auto& [name, bind] : {std::pair{"lake_history", bind_history}, std::pair{"lake_files", bind_files}}) {
    duckdb::TableFunction function(name, {LogicalType::VARCHAR}, nullptr);
    function.bind_replace = bind;
    loader.RegisterFunction(function);
  }
}

Outcome show_table(QueryRunner& runner, const TableName& name, const dialect::Show& show) {
  using Subject = dialect::Show::Subject;
  if (show.subject == Subject::kDefinition) return show_create_table(runner, name);
  const std::shared_ptr<Transaction> table = runner.workspace().open(name);
  if (show.subject == Subject::kPartitions) return show_partitions(runner, table, show);
  if (show.subject == Subject::kDetail) return describe_detail(runner, *table);
  if (show.subject == dialect::Show::Subject::kHistory)
    return history_of(runner.workspace(), *table, show.limit).show(runner);
  if (show.subject == dialect::Show::Subject::kIndexes) return show_indexes(runner, *table);
  ast::Expression where = show.key ? ast::compare(duckdb::ExpressionType::COMPARE_EQUAL, ast::column("key"),
                                                  ast::constant(Value(*show.key)))
                                   : nullptr;
  return properties_of(*table->view()->metadata()).show(runner, std::move(where));
}

ast::Table metadata_table(const TableSource& source, const std::string& name) {
  const std::optional<MetadataTable> table = source.log->inspect(*source.snapshot, to_lower(name));
  if (!table) {
    fail(ErrorKind::kUnsupported,
         "Cannot read {}.{}: {} tables have no such metadata table. Use lake_history or lake_files", source.label, name,
         source.log->format_name());
  }
  duckdb::child_list_t<LogicalType> columns;
  for (const Field& field : table->schema.fields) columns.emplace_back(field.name, to_duckdb(field.type));
  Listing listing(columns);
  listing.add(table->schema, table->rows.batch());
  return std::move(listing).as_table(name);
}

Outcome show_names(QueryRunner& runner, const TableName& within, const dialect::ShowNames& show) {
  std::vector<std::string> names;
  if (show.subject == dialect::ShowNames::Subject::kNamespaces) {
    names = access::namespaces_of(runner.workspace(), within);
  } else {
    require_namespace(runner, within);
    for (const Relation& relation : runner.workspace().relations_in(within)) {
      if (relation.view || show.subject == dialect::ShowNames::Subject::kTables) names.push_back(relation.name.name);
    }
  }
  std::ranges::sort(names);
  Listing listing({{"name", LogicalType::VARCHAR}});
  for (const std::string& name : names) listing.add({Value(name)});
  if (!show.like) return std::move(listing).show(runner);
  // Spark's patterns have * where SQL's have %.
  const Value pattern(duckdb::StringUtil::Replace(*show.like, "*", "%"));
  return std::move(listing).show(runner, ast::call("~~*", ast::column("name"), ast::constant(pattern)));
}

}  // namespace lakelet::engine
