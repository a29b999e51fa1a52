#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/dialect/sql.h"
#include "model/history_edit.h"
#include "model/partition.h"
#include "model/schema.h"
#include "model/table_metadata.h"

// The statements of Lakelet's dialect, recognised from tokens. What DuckDB can parse is handed to it as Sql.
namespace lakelet::dialect {

struct ColumnDefinition {
  FieldPath path{};  // one name, except in ALTER TABLE ... ADD COLUMN
  Sql type{};
  bool not_null = false;
  std::optional<Sql> default_value{};
  std::optional<Sql> generated_as{};
  std::optional<IdentityRule> identity{};
  std::string comment{};
};

struct CheckDefinition {
  std::string name{};  // may be empty
  Sql condition{};
};

// Any statement that DuckDB parses once the dialect's forms in it are respelled.
struct Passthrough {
  Sql sql{};
  bool overwrite = false;     // INSERT OVERWRITE, respelled INSERT INTO
  bool merge_schema = false;  // WITH SCHEMA EVOLUTION, after INSERT or MERGE
  bool truncate = false;      // TRUNCATE, which DuckDB parses as DELETE
  bool purge = false;         // DROP TABLE ... PURGE
  // INSERT ... PARTITION (a = 1, b). A column without a value takes it from the query.
  std::vector<std::pair<std::string, std::optional<Sql>>> partition{};
  std::optional<Sql> replace_where{};
};

// A version (a number or a name) or a time, as an expression.
struct AsOf {
  bool is_time = false;
  Sql value{};
};

// LIKE or SHALLOW CLONE.
struct Template {
  QualifiedName table{};
  bool shares_files = false;
  std::optional<AsOf> as_of{};
};

// Not for temporary tables, which are DuckDB's own.
struct CreateTable {
  QualifiedName table{};
  bool or_replace = false;
  bool must_exist = false;  // REPLACE TABLE, which also sets or_replace
  bool if_not_exists = false;
  std::vector<ColumnDefinition> columns{};
  std::vector<std::string> column_aliases{};  // CREATE TABLE t (a, b) AS ...
  std::vector<std::string> primary_key{};     // from a column or from the table's constraints
  std::vector<CheckDefinition> checks{};      // likewise
  std::string format{};                       // lower case; empty without USING
  std::vector<std::pair<std::string, Transform>> partitioning{};
  std::vector<std::string> clustering{};
  std::optional<std::string> location{};
  std::string comment{};
  Properties properties{};
  std::optional<Sql> query{};
  std::optional<Template> like{};
  std::optional<std::string> view_query{};  // for a materialised view: `query` as the user wrote it
};

// Not for temporary views.
struct CreateView {
  QualifiedName view{};
  bool or_replace = false;
  bool if_not_exists = false;
  std::vector<std::string> aliases{};
  std::string comment{};
  std::string original_query{};  // as the user wrote it, which is what is stored
  Sql query{};
};

struct AddColumn {
  ColumnDefinition column{};
  bool if_not_exists = false;
  bool first = false;
  std::optional<std::string> after{};
};
struct DropColumn {
  FieldPath path{};
  bool if_exists = false;
};
struct RenameColumn {
  FieldPath path{};
  std::string name{};
};
struct SetType {
  FieldPath path{};
  Sql type{};
};
struct SetNullable {
  FieldPath path{};
  bool nullable = true;
};
struct SetDefault {
  FieldPath path{};
  std::optional<Sql> value{};
};
struct SetComment {
  FieldPath path{};  // empty for the table
  std::string comment{};
};
struct AddCheck {
  CheckDefinition check{};
};
struct DropConstraint {
  std::string name{};
  bool if_exists = false;
};
struct SetProperties {
  Properties properties{};
};
struct UnsetProperties {
  std::vector<std::string> keys{};
  bool if_exists = false;
};
struct RenameTable {
  QualifiedName to{};
};
// ADD has only `added`, DROP only `dropped`, and REPLACE both. A bare name to drop may be a partition field's own.
struct ChangePartitionField {
  std::optional<std::pair<std::string, Transform>> dropped{};
  std::optional<std::pair<std::string, Transform>> added{};
  std::string name{};  // of the added field; may be empty
};
struct SortKey {
  std::string column{};
  Transform transform{};
  bool descending = false;
  bool nulls_first = true;
};
struct SetSortOrder {
  std::vector<SortKey> keys{};  // none for WRITE UNORDERED
  Properties properties{};      // what LOCALLY and DISTRIBUTED BY ask of other engines
};
// CREATE, REPLACE or DROP of a branch or a tag.
struct EditHistory {
  history::Edit edit{};
};
struct SetPrimaryKey {
  std::vector<std::string> columns{};  // none for DROP PRIMARY KEY
};
struct SetClustering {
  std::vector<std::string> columns{};  // none for CLUSTER BY NONE
};
using Alteration = std::variant<AddColumn, DropColumn, RenameColumn, SetType, SetNullable, SetDefault, SetComment,
                                AddCheck, DropConstraint, SetProperties, UnsetProperties, RenameTable,
                                ChangePartitionField, SetSortOrder, EditHistory, SetPrimaryKey, SetClustering>;

// Also ALTER VIEW and COMMENT ON. For COMMENT ON COLUMN, `table` is empty and SetComment::path starts with its parts.
struct AlterTable {
  QualifiedName table{};
  bool is_view = false;
  bool if_exists = false;
  std::vector<Alteration> alterations{};
  Sql as_written{};  // for a table that turns out to be DuckDB's own
};

struct Restore {
  QualifiedName table{};
  AsOf as_of{};
};

// Also REORG TABLE.
struct Optimize {
  enum class Order : uint8_t { kTables, kSorted, kZOrder, kHilbert };

  QualifiedName table{};
  std::optional<Sql> where{};
  Order order = Order::kTables;
  std::vector<SortKey> keys{};
  bool is_full = false;
  bool purges_deletes = false;  // REORG TABLE ... APPLY (PURGE)
};

// CONVERT TO DELTA | ICEBERG.
struct Convert {
  std::string format{};  // lower case
  std::string location{};
  std::vector<ColumnDefinition> partition_columns{};  // if they are stated
};

struct Undrop {
  QualifiedName table{};
};

struct Vacuum {
  QualifiedName table{};
  std::optional<std::chrono::microseconds> retention{};
  bool dry_run = false;
  bool force = false;
};

// Statements that list something of one table.
struct Show {
  enum class Subject : uint8_t { kHistory, kProperties, kPartitions, kDefinition, kDetail, kIndexes };
  Subject subject = Subject::kHistory;
  QualifiedName table{};
  std::optional<int64_t> limit{};                                       // DESCRIBE HISTORY t LIMIT n
  std::optional<std::string> key{};                                     // SHOW TBLPROPERTIES t ('key')
  std::vector<std::pair<std::string, std::optional<Sql>>> partition{};  // SHOW PARTITIONS t PARTITION (a = 1)
};

// SHOW NAMESPACES or SHOW SCHEMAS; SHOW TABLES or SHOW VIEWS [IN | FROM namespace] [LIKE 'pattern'].
struct ShowNames {
  enum class Subject : uint8_t { kNamespaces, kTables, kViews };
  Subject subject = Subject::kTables;
  QualifiedName in{};  // `name` is empty
  std::optional<std::string> like{};
};

// CALL [catalog.]system.procedure(...). Any other CALL is DuckDB's.
struct Call {
  struct Argument {
    std::string name{};  // lower case; empty if it is given by position
    Sql value{};
  };
  std::string catalog{};
  std::string procedure{};  // lower case
  std::vector<Argument> arguments{};
};

struct Statement {
  enum class Explain : uint8_t { kNo, kPlan, kAnalyze };

  std::variant<Passthrough, CreateTable, CreateView, AlterTable, Restore, Optimize, Vacuum, Show, ShowNames, Call,
               Convert, Undrop>
      form{};
  // Set only for a CreateTable with a query. Elsewhere EXPLAIN stays in the Passthrough's text.
  Explain explain = Explain::kNo;
};

// One statement, with or without its semicolon. Throws kInvalid, or kUnsupported naming a form that Lakelet lacks.
Statement parse(std::string_view statement);

}  // namespace lakelet::dialect
