#include "catalog/sql/catalog_rows.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "catalog/names.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::sql {
namespace {

using Kind = Entry::Kind;

constexpr const char* kCreateTables =
    "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL, "
    "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000), "
    "previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5), "
    "PRIMARY KEY (catalog_name, table_namespace, table_name))";
constexpr const char* kCreateNamespaces =
    "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) NOT NULL, "
    "namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000), "
    "PRIMARY KEY (catalog_name, namespace, property_key))";
constexpr const char* kCreateRelations =
    "CREATE TABLE IF NOT EXISTS lakelet_relations (catalog_name VARCHAR(255) NOT NULL, "
    "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, kind VARCHAR(255) NOT NULL, "
    "record TEXT NOT NULL, PRIMARY KEY (catalog_name, table_namespace, table_name))";

const std::string kByName = " WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3";
const std::string kNamespaceProperties =
    " FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2 AND property_key <> 'exists'";

// The values of lakelet_relations.kind. The last names nothing: it is a note on the Iceberg table of the same name.
constexpr const char* kViewRow = "view";
constexpr const char* kManagedRow = "managed";
constexpr const char* kExternalRow = "external";
constexpr const char* kFolderRow = "folder";

enum Column : uint8_t { kSource, kSpace, kName, kType, kValue };

bool is_iceberg(Kind kind) { return kind == Kind::kIcebergTable || kind == Kind::kIcebergView; }

std::vector<std::string> with_parents(const std::set<std::string>& stored) {
  std::vector<std::string> spaces;
  for (const std::string& space : stored) {
    for (size_t dot = space.find('.', 1); dot != std::string::npos; dot = space.find('.', dot + 1)) {
      spaces.push_back(space.substr(0, dot));
    }
    if (!space.empty()) spaces.push_back(space);
  }
  return with_default_namespace(std::move(spaces));
}

Entry own_entry(const Row& row) {
  const std::string& type = row[kType];
  const bool is_link = type == kManagedRow || type == kExternalRow;
  return {.name = {row[kSpace], row[kName]},
          .kind = is_link ? Kind::kLink : (type == kViewRow ? Kind::kView : Kind::kUnknown),
          .record = row[kValue],
          .is_managed = type == kManagedRow};
}

// Other clients do not see Lakelet's table, and so can take a name that it holds. The name then keeps its meaning here.
Listing listing_of(const std::vector<Row>& rows) {
  std::set<std::string> spaces;
  std::map<std::pair<std::string, std::string>, Entry> entries;
  for (const Row& row : rows) {
    spaces.insert(row[kSpace]);
    if (row[kSource] != "iceberg") continue;
    const bool is_table = row[kType].empty() || row[kType] == "TABLE";
    entries[{row[kSpace], row[kName]}] = {.name = {row[kSpace], row[kName]},
                                          .kind = is_table ? Kind::kIcebergTable : Kind::kIcebergView,
                                          .metadata_location = row[kValue]};
  }
  for (const Row& row : rows) {
    if (row[kSource] != "lakelet") continue;
    if (row[kType] != kFolderRow) {
      entries[{row[kSpace], row[kName]}] = own_entry(row);
    } else if (const auto table = entries.find({row[kSpace], row[kName]}); table != entries.end()) {
      table->second.record = row[kValue];
      table->second.is_managed = true;
    }
  }
  Listing listing{.namespaces = with_parents(spaces)};
  for (auto& [key, entry] : entries) listing.entries.push_back(std::move(entry));
  return listing;
}

}  // namespace

std::optional<Entry> Listing::find(const TableName& name) const {
  const std::optional<std::string> space = match_name(namespaces, name.space);
  const Entry* match = nullptr;
  for (const Entry& entry : entries) {
    if (entry.name.space != space || !equals_ignoring_case(entry.name.name, name.name)) continue;
    if (match == nullptr || entry.name.name == name.name) match = &entry;
  }
  return match == nullptr ? std::nullopt : std::optional(*match);
}

CatalogRows::CatalogRows(Database& database, const Address& address, const std::string& session_name)
    : label_(database.label()) {
  prepare_tables(database, address.is_read_only);
  all_rows_ = format_text(
      " FROM (SELECT catalog_name, 'iceberg' AS source, table_namespace, table_name, {} AS type, "
      "CAST(metadata_location AS TEXT) AS value FROM iceberg_tables UNION ALL "
      "SELECT catalog_name, 'namespace', namespace, '', '', '' FROM iceberg_namespace_properties{}) AS all_rows",
      has_type_column_ ? "iceberg_type" : "''",
      has_own_table_ ? " UNION ALL SELECT catalog_name, 'lakelet', table_namespace, table_name, kind, record "
                       "FROM lakelet_relations"
                     : "");
  catalog_name_ = address.catalog_name ? *address.catalog_name : choose_name(database, session_name);
}

void CatalogRows::prepare_tables(Database& database, bool is_read_only) {
  bool has_iceberg_tables = false;
  const auto inspect = [&](Connection& connection) {
    const std::vector<Row> columns = connection.columns_of("iceberg_tables");
    has_type_column_ = std::ranges::count(columns, Row{"iceberg_type"}) > 0;
    has_iceberg_tables = !columns.empty() && !connection.columns_of("iceberg_namespace_properties").empty();
    has_own_table_ = !connection.columns_of("lakelet_relations").empty();
  };
  database.read(inspect);
  if (has_iceberg_tables && (has_own_table_ || is_read_only)) return;
  if (is_read_only)
    fail(ErrorKind::kNotFound, "{} holds no catalog, and is opened read-only. Check its address.", label_);
  try {
    database.write(Access::kNames, [](Connection& connection) {
      for (const char* statement : {kCreateTables, kCreateNamespaces, kCreateRelations}) connection.run(statement, {});
      return true;
    });
  } catch (const Error&) {
    // A user who may not create tables can still use the Iceberg tables of a catalog that another client made.
    if (!has_iceberg_tables) throw;
  }
  database.read(inspect);
}

std::string CatalogRows::choose_name(Database& database, const std::string& session_name) const {
  std::vector<Row> rows;
  database.read([&](Connection& connection) {
    rows = connection.run("SELECT DISTINCT catalog_name" + all_rows_ + " ORDER BY 1", {}).rows;
  });
  std::vector<std::string> names;
  for (const Row& row : rows) names.push_back(row[0]);
  if (names.empty()) return session_name;
  if (std::optional<std::string> match = match_name(names, session_name)) return std::move(*match);
  if (names.size() == 1) return names.front();
  fail(ErrorKind::kInvalid, "{} holds the catalogs '{}'. Choose one with the option catalog_name.", label_,
       join(names, "', '"));
}

std::vector<std::string> CatalogRows::namespaces(Connection& connection) const {
  const std::string query = "SELECT DISTINCT table_namespace" + all_rows_ + " WHERE catalog_name = $1";
  std::set<std::string> spaces;
  for (const Row& row : connection.run(query, {catalog_name_}).rows) spaces.insert(row[0]);
  return with_parents(spaces);
}

std::string CatalogRows::existing_namespace(Connection& connection, const std::string& typed) const {
  if (std::optional<std::string> space = match_name(namespaces(connection), typed)) return std::move(*space);
  check_name("namespace", typed);
  fail(ErrorKind::kNotFound, "The namespace {} does not exist in {}. CREATE SCHEMA makes one.", typed, label_);
}

void CatalogRows::add_namespace(Connection& connection, const std::string& space) const {
  connection.run(
      "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "
      "VALUES ($1, $2, 'exists', 'true') ON CONFLICT DO NOTHING",
      {catalog_name_, space});
}

void CatalogRows::remove_namespace(Connection& connection, const std::string& space) const {
  connection.run("DELETE FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2",
                 {catalog_name_, space});
  if (!has_own_table_) return;
  connection.run("DELETE FROM lakelet_relations WHERE catalog_name = $1 AND table_namespace = $2 AND kind = $3",
                 {catalog_name_, space, kFolderRow});
}

Properties CatalogRows::namespace_properties(Connection& connection, const std::string& space) const {
  Properties properties;
  const std::string query = "SELECT property_key, property_value" + kNamespaceProperties;
  for (const Row& row : connection.run(query, {catalog_name_, space}).rows) properties[row[0]] = row[1];
  return properties;
}

void CatalogRows::set_namespace_properties(Connection& connection, const std::string& space,
                                           const Properties& properties) const {
  if (properties.contains("exists"))
    fail(ErrorKind::kInvalid, "A SQL catalog reserves the namespace property 'exists'.");
  add_namespace(connection, space);
  connection.run("DELETE" + kNamespaceProperties, {catalog_name_, space});
  for (const auto& [key, value] : properties) {
    connection.run(
        "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "
        "VALUES ($1, $2, $3, $4)",
        {catalog_name_, space, key, value});
  }
}

std::optional<Listing> CatalogRows::list_all(Connection& connection, std::optional<size_t> most_rows) const {
  const std::string limit = most_rows ? format_text(" LIMIT {}", *most_rows + 1) : "";
  const std::vector<Row> rows = select(connection, " WHERE catalog_name = $1" + limit, {catalog_name_});
  if (most_rows && rows.size() > *most_rows) return std::nullopt;
  return listing_of(rows);
}

Listing CatalogRows::list(Connection& connection, const std::string& space) const {
  return listing_of(select(connection, " WHERE catalog_name = $1 AND table_namespace = $2", {catalog_name_, space}));
}

std::optional<Entry> CatalogRows::get(Connection& connection, const TableName& name) const {
  return listing_of(select(connection, kByName, key_of(name))).find(name);
}

std::optional<Entry> CatalogRows::find(Connection& connection, const TableName& name) const {
  if (std::optional<Entry> entry = get(connection, name)) return entry;
  const std::optional<std::string> space = match_name(namespaces(connection), name.space);
  return space ? list(connection, *space).find({*space, name.name}) : std::nullopt;
}

void CatalogRows::add(Connection& connection, const Entry& entry) const {
  add_namespace(connection, entry.name.space);
  remove_record(connection, entry.name);
  const char* kind = entry.kind == Kind::kView ? kViewRow : (entry.is_managed ? kManagedRow : kExternalRow);
  if (is_iceberg(entry.kind)) {
    connection.run(format_text("INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                               "metadata_location{}) VALUES ($1, $2, $3, $4{})",
                               has_type_column_ ? ", iceberg_type" : "", has_type_column_ ? ", 'TABLE'" : ""),
                   key_of(entry.name, {entry.metadata_location}));
    if (!entry.is_managed || !has_own_table_) return;
    kind = kFolderRow;
  } else if (!has_own_table_) {
    fail(ErrorKind::kUnsupported,
         "{} needs the table lakelet_relations in {}. Open the catalog once as a user who may create tables.",
         entry.name.to_string(), label_);
  }
  connection.run(
      "INSERT INTO lakelet_relations (catalog_name, table_namespace, table_name, kind, record) "
      "VALUES ($1, $2, $3, $4, $5)",
      key_of(entry.name, {kind, entry.record}));
}

void CatalogRows::remove(Connection& connection, const Entry& entry) const {
  if (is_iceberg(entry.kind)) connection.run("DELETE FROM iceberg_tables" + kByName, key_of(entry.name));
  remove_record(connection, entry.name);
}

void CatalogRows::rename(Connection& connection, const Entry& entry, const TableName& to) const {
  add_namespace(connection, to.space);
  remove_record(connection, to);
  const auto update = [&](const std::string& table) {
    connection.run("UPDATE " + table + " SET table_namespace = $4, table_name = $5" + kByName,
                   key_of(entry.name, {to.space, to.name}));
  };
  if (is_iceberg(entry.kind)) update("iceberg_tables");
  if (has_own_table_) update("lakelet_relations");
}

std::string CatalogRows::metadata_location(Connection& connection, const TableName& name) const {
  const std::string only_tables = has_type_column_ ? " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "";
  const std::vector<Row> rows =
      connection.run("SELECT metadata_location FROM iceberg_tables" + kByName + only_tables, key_of(name)).rows;
  return rows.empty() ? "" : rows[0][0];
}

bool CatalogRows::swap_metadata(Connection& connection, const TableName& name, const std::string& expected,
                                const std::string& next) const {
  const std::string statement =
      "UPDATE iceberg_tables SET previous_metadata_location = metadata_location, metadata_location = $5" + kByName +
      " AND metadata_location = $4";
  return connection.run(statement, key_of(name, {expected, next})).changed == 1;
}

std::vector<Row> CatalogRows::select(Connection& connection, const std::string& condition,
                                     const std::vector<std::string>& parameters) const {
  const std::string query = "SELECT source, table_namespace, table_name, type, value" + all_rows_ + condition;
  return connection.run(query, parameters).rows;
}

std::vector<std::string> CatalogRows::key_of(const TableName& name, const std::vector<std::string>& more) const {
  std::vector<std::string> parameters{catalog_name_, name.space, name.name};
  parameters.insert(parameters.end(), more.begin(), more.end());
  return parameters;
}

// A free name can still have a note, about a table that another client has dropped or renamed.
void CatalogRows::remove_record(Connection& connection, const TableName& name) const {
  if (has_own_table_) connection.run("DELETE FROM lakelet_relations" + kByName, key_of(name));
}

}  // namespace lakelet::sql
