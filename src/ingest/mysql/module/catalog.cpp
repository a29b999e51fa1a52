#include "ingest/mysql/module/catalog.h"

#include <algorithm>

#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest::mysql {
namespace {

// Each query starts with a table's database and name.
std::string key_of(const Row& row) { return row[0] + '\0' + row[1]; }

bool is_plain_text(const ColumnType& type) {
  return type.lake.kind == TypeKind::kString && (type.logged == FieldType::kVarchar || type.logged == FieldType::kBlob);
}

}  // namespace

bool Table::append(size_t column, std::string_view text, ColumnBuilder& values) const {
  return append_value(text, columns[column].type, values);
}

std::string Table::sql() const { return in_quotes(name.schema, '`') + "." + in_quotes(name.name, '`'); }

bool Table::reads(const std::vector<LoggedColumn>& logged) const {
  if (logged.size() > types.size()) return false;
  for (size_t index = 0; index < logged.size(); ++index) {
    if (logged[index].type != types[index].logged) return false;
  }
  return true;
}

Catalog::Catalog(Connection& connection, const Selection& selection) : connection_(connection), selection_(selection) {
  for (const Row& row : connection_.query(
           "SHOW VARIABLES WHERE Variable_name IN ('lower_case_table_names', 'innodb_native_foreign_keys')")) {
    if (row[0] == "lower_case_table_names") ignores_case_ = row[1] != "0";
    if (row[0] == "innodb_native_foreign_keys") logs_cascades_ = row[1] == "OFF";
  }
}

std::string Catalog::filter(const char* schema_column) const {
  if (selection_.named().empty()) return format_text("{} = DATABASE()", schema_column);
  std::vector<std::string> conditions;
  for (const TableName& table : selection_.named()) {
    conditions.push_back(format_text("({} = {} AND TABLE_NAME = {})", schema_column,
                                     text_literal(table.schema, "utf8mb3"), text_literal(table.name, "utf8mb3")));
  }
  return "(" + join(conditions, " OR ") + ")";
}

SourceTables Catalog::describe() {
  Tables tables;
  const std::string wanted = filter("TABLE_SCHEMA");
  for (const Row& row : connection_.query(
           "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, ENGINE FROM information_schema.TABLES WHERE " + wanted)) {
    const TableName name{.schema = row[0], .name = row[1]};
    if (!selection_.includes(name) || (selection_.named().empty() && row[2] != "BASE TABLE")) continue;
    const auto table = tables[key_of(row)] = std::make_shared<Table>();
    table->name = name;
    if (row[3] != "InnoDB") {
      table->obstacle = "only an InnoDB table has a consistent snapshot. Convert it, or copy it with --snapshot-only";
    }
  }
  for (const Row& row : connection_.query(
           "SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, IS_NULLABLE, EXTRA, "
           "COLUMN_DEFAULT, COLUMN_DEFAULT IS NULL FROM information_schema.COLUMNS WHERE " +
           wanted + " ORDER BY ORDINAL_POSITION")) {
    if (const auto found = tables.find(key_of(row)); found != tables.end()) add_column(*found->second, row);
  }
  for (const Row& row :
       connection_.query("SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME FROM information_schema.STATISTICS WHERE " +
                         wanted + " AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX")) {
    if (const auto found = tables.find(key_of(row)); found != tables.end()) found->second->key.push_back(row[2]);
  }
  if (!logs_cascades_) find_cascades(tables);
  SourceTables described;
  for (const auto& [key, table] : tables) {
    if (!table->columns.empty()) described.push_back(table);
  }
  return described;
}

void Catalog::add_column(Table& table, const Row& row) {
  const std::string& name = row[2];
  const std::string& declared = row[3];
  const std::string& characters = row[4];
  std::optional<ColumnType> type = parse_column_type(declared);
  if (!type) {
    fail(ErrorKind::kUnsupported,
         "The column {} of {} has the type {}, which Lakelet does not know. Leave the table out", name,
         table.name.text(), declared);
  }
  if (!characters.empty() && type->labels.empty()) type->character_set = character_set(characters);
  if (!type->labels.empty() && (characters == "binary" || declared.find('?') != std::string::npos)) {
    type->labels = exact_labels(table, name, *type);
  }

  SourceColumn column{.name = name, .type = type->lake, .definition = declared + " " + characters};
  if (selection_.wants_text(table.name, name) && !column.type.is_floating() && column.type.kind != TypeKind::kBinary) {
    column.type = {.kind = TypeKind::kString};
  }
  // This takes the default for the one that the column was added with. The statement in the log confirms or refutes it.
  if (row[8] == "0") column.earlier_value = row[7];
  const bool is_plain_default = is_plain_text(*type) || (type->logged != FieldType::kBit && is_cast_alike(type->lake) &&
                                                         type->lake.kind != TypeKind::kString);
  column.has_known_start = row[6].empty() && (column.earlier_value ? is_plain_default : row[5] == "YES");
  table.columns.push_back(std::move(column));
  table.types.push_back(std::move(*type));
}

// The catalog shows '?' for a character beyond three bytes of UTF-8. The column of a recursive query takes the type of
// the table's, and so turns numbers into labels, with no row read.
std::vector<std::string> Catalog::exact_labels(const Table& table, const std::string& column, const ColumnType& type) {
  std::vector<std::string> labels;
  for (const Row& row : connection_.query(format_text(
           "WITH RECURSIVE labels (label, n) AS (SELECT t.{}, 0 FROM (SELECT 1) one LEFT JOIN {} t ON FALSE "
           "UNION ALL SELECT {}, n + 1 FROM labels WHERE n < {}) SELECT label FROM labels WHERE n > 0 ORDER BY n",
           in_quotes(column, '`'), table.sql(), type.logged == FieldType::kEnum ? "n + 1" : "1 << n",
           type.labels.size()))) {
    labels.push_back(row[0]);
  }
  return labels;
}

void Catalog::find_cascades(const Tables& tables) {
  for (const Row& row :
       connection_.query("SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME FROM "
                         "information_schema.REFERENTIAL_CONSTRAINTS WHERE " +
                         filter("CONSTRAINT_SCHEMA") +
                         " AND (UPDATE_RULE IN ('CASCADE', 'SET NULL') OR DELETE_RULE IN ('CASCADE', 'SET NULL'))")) {
    if (const auto found = tables.find(key_of(row)); found != tables.end()) {
      found->second->obstacle = format_text(
          "InnoDB does not log the rows that its foreign key {} changes. Make that key RESTRICT, or use MySQL 9.6 or "
          "later without innodb_native_foreign_keys",
          row[2]);
    }
  }
}

std::shared_ptr<CharacterSet> Catalog::character_set(const std::string& name) {
  std::shared_ptr<CharacterSet>& known = character_sets_[name];
  if (!known) {
    known = std::make_shared<CharacterSet>(name, [this, name](std::string_view character) {
      return connection_
          .query(format_text("SELECT CONVERT(CONVERT({} USING {}) USING utf8mb4)", text_literal(character, "binary"),
                             in_quotes(name, '`')))
          .at(0)[0];
    });
  }
  return known;
}

bool Catalog::is_named(const TableName& table, const TableName& written) const {
  const auto is_same = [&](const std::string& left, const std::string& right) {
    return ignores_case_ ? equals_ignoring_case(left, right) : left == right;
  };
  return is_same(table.schema, written.schema) && (written.name.empty() || is_same(table.name, written.name));
}

std::string Catalog::to_utf8(std::string_view text, uint16_t collation) {
  if (std::all_of(text.begin(), text.end(), [](char byte) { return static_cast<uint8_t>(byte) < 0x80; })) {
    return std::string(text);
  }
  std::shared_ptr<CharacterSet>& known = collations_[collation];
  if (!known) {
    const std::vector<Row> rows = connection_.query(
        format_text("SELECT CHARACTER_SET_NAME FROM information_schema.COLLATIONS WHERE ID = {}", collation));
    known = character_set(rows.empty() || rows[0][0] == "binary" ? "utf8mb4" : rows[0][0]);
  }
  std::string buffer;
  return std::string(known->to_utf8(text, buffer));
}

}  // namespace lakelet::ingest::mysql
