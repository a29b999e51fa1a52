#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "engine/dialect/statement.h"
#include "engine/outcome.h"
#include "engine/query_runner.h"

namespace lakelet::engine {

// Rows that describe the lake, gathered one by one.
class Listing {
 public:
  explicit Listing(const duckdb::child_list_t<duckdb::LogicalType>& columns);

  void add(const std::vector<duckdb::Value>& row);
  void add(const Schema& schema, const RowBatch& rows);
  ast::Table as_table(const std::string& alias) &&;
  Outcome show(QueryRunner& runner, ast::Expression where = nullptr) &&;

 private:
  duckdb::vector<std::string> names_;
  duckdb::unique_ptr<duckdb::ColumnDataCollection> rows_;
  duckdb::unique_ptr<duckdb::DataChunk> pending_ = duckdb::make_uniq<duckdb::DataChunk>();
};

duckdb::Value properties_as_map(const Properties& properties);
duckdb::Value partition_as_map(const Partition& partition, const TableMetadata& table);

// lake_history and lake_files.
void register_listing_functions(duckdb::ExtensionLoader& loader);

// The table that the first argument of such a function names. A governed user must be able to read all of it, except
// with named_table(), whose caller applies the restrictions.
TableName named_table(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input);
TableName listed_table(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input);

Outcome show_table(QueryRunner& runner, const TableName& name, const dialect::Show& show);
// What the table's format lists under `name`, such as "snapshots".
ast::Table metadata_table(const TableSource& source, const std::string& name);

Outcome show_names(QueryRunner& runner, const TableName& within, const dialect::ShowNames& show);

}  // namespace lakelet::engine
