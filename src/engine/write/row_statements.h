#pragma once

#include <duckdb/parser/statement/list.hpp>
#include <optional>

#include "engine/dialect/statement.h"
#include "engine/write/assignments.h"
#include "engine/write/table_write.h"

// INSERT, COPY FROM, UPDATE, DELETE and MERGE on a table of the lake.
namespace lakelet::engine {

// The table that the statement changes rows of, or nullopt for a statement of another kind.
std::optional<dialect::QualifiedName> written_name(const duckdb::SQLStatement& statement);

// `forms` says which of the dialect's forms it was written in.
Outcome change_rows(QueryRunner& runner, const TableName& name, duckdb::SQLStatement& statement,
                    const dialect::Passthrough& forms, const std::optional<Explain>& explain);

// By column: the values that all the rows of an INSERT get, and that its query leaves out.
using FixedValues = std::vector<std::pair<std::string, duckdb::Value>>;

// Each of these takes its statement apart.
ChangeQuery plan_insert(TableWrite& write, duckdb::Binder& binder, duckdb::InsertStatement& insert, bool merges_schema,
                        const FixedValues& fixed = {});
ChangeQuery plan_copy(TableWrite& write, duckdb::Binder& binder, duckdb::CopyStatement& copy);
ChangeQuery plan_merge(TableWrite& write, duckdb::Binder& binder, duckdb::MergeIntoStatement& merge,
                       bool merges_schema);
// `values` come from `source`. The stored rows go by `alias`.
ChangeQuery plan_upsert(TableWrite& write, ast::Table source, ColumnValues values, duckdb::OnConflictInfo& on_conflict,
                        const std::string& alias);

// Of the rows of `columns` with one key, that with the greatest ordering values, and of those the last or the first.
ast::Table one_row_for_each_key(ast::Expressions columns, ast::Table source, const std::vector<Field>& key,
                                const std::vector<Field>& ordering, bool first_wins);

// Each column of `source` goes into the table's column of the same position in `columns`.
ChangeQuery insert_all(const Schema& schema, BoundSource source, const std::vector<size_t>& columns);

// The name by which a statement's expressions know the table.
std::string alias_of(const duckdb::TableRef& table);

}  // namespace lakelet::engine
