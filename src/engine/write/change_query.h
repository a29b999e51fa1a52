#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/ast.h"
#include "model/table_metadata.h"

// Every INSERT, UPDATE, DELETE, MERGE and upsert becomes one query, whose rows each say what to do to the table.
namespace lakelet::engine {

enum class RowAction : int8_t {
  kInsert,
  kUpdate,
  kDelete,
  kMatch,  // a stored row was found, and stays as it is
};

// By the table's columns; nullptr where the statement gives none.
using ColumnValues = std::vector<ast::Expression>;

struct Branch {
  ast::Expression condition{};  // nullptr for every row that is left
  std::optional<RowAction> action{};
  // For an insert or an update. A missing value is the default in the one, and the stored value in the other.
  ColumnValues values{};
};

struct ChangeQuery {
  duckdb::CommonTableExpressionMap ctes{};
  ast::Table from{};
  ast::Expression where{};
  // The first whose condition holds decides, and only its expressions are evaluated.
  std::vector<Branch> branches{};
  std::string target{};  // the alias of the table's stored rows in `from`; empty if they are not read

  // Set in an upsert, where one source row replaces all the stored rows of its key.
  ast::Expression source_row{};
  // A stored row that is matched twice is an error. Otherwise the first match counts.
  bool refuses_second_match = false;
  // The query has made sure that no new key is in the table already, or comes twice.
  bool has_unique_keys = false;
  // `where` alone decides, and deletes; so files that it matches whole need not be read.
  bool is_filtered_delete = false;
  // The names under which `target` has the stored values of columns that its user cannot see.
  std::map<FieldId, std::string> stored_names{};
};

// The rows of the query: the table's columns in stored form; row id and last change where `carries_lineage`; the
// GroupColumns where the table has FileGroups and `target` is read; then these.
enum class ControlColumn : uint8_t { kAction, kAddress, kSourceRow, kHasNewKey, kBrokenRule, kCount };

// The record key is NULL where it can be spelled. The stored row's primary key follows where `has_stored_keys`.
enum GroupColumn : uint8_t { kStoredRecordKey, kLowersOrdering, kFirstStoredKey };

struct ChangeStream {
  ast::Query query{};
  bool carries_lineage = false;
  bool has_stored_keys = false;
  bool writes_rows = false;
  bool may_move_rows = false;        // to another partition
  std::vector<std::string> rules{};  // as a message names them, by the number in kBrokenRule
};

// `stored` is the schema in which `target` is read: the table's, unless the statement evolves it.
ChangeStream build_change_stream(const TableMetadata& table, const Schema& stored, ChangeQuery change);

// What a row gets in a column that is not generated, when the statement gives it nothing.
ast::Expression default_of(const Schema& schema, size_t column);

// True for the rows that break the constraint.
ast::Expression breaks(const CheckConstraint& check, const Schema& schema);

}  // namespace lakelet::engine
