#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/sql/address.h"
#include "catalog/sql/database.h"

namespace lakelet::sql {

// What a name stands for.
struct Entry {
  enum class Kind : uint8_t {
    kIcebergTable,
    kIcebergView,  // another engine's
    kLink,         // a table that commits in its own folder
    kView,
    kUnknown,  // a newer Lakelet's
  };

  TableName name{};
  Kind kind = Kind::kUnknown;
  std::string metadata_location{};  // for the Iceberg kinds
  // One of records.h. An Iceberg table has a link only if Lakelet made its folder.
  std::string record{};
  bool is_managed = false;  // the link names a folder that Lakelet made
};

struct Listing {
  std::vector<std::string> namespaces{};  // sorted
  std::vector<Entry> entries{};           // likewise

  // In any case.
  std::optional<Entry> find(const TableName& name) const;
};

// One catalog's rows in the tables of Iceberg's JDBC catalog, and in Lakelet's own beside them. All the SQL is here.
// Names are spelled as they are stored, except where it says otherwise.
class CatalogRows {
 public:
  // Creates the tables that are missing, and finds the catalog's name.
  CatalogRows(Database& database, const Address& address, const std::string& session_name);

  const std::string& catalog_name() const { return catalog_name_; }

  // With the default namespace, and the parents of nested ones.
  std::vector<std::string> namespaces(Connection& connection) const;
  // Takes it in any case. Throws kNotFound.
  std::string existing_namespace(Connection& connection, const std::string& typed) const;
  // Does nothing if it has the row already.
  void add_namespace(Connection& connection, const std::string& space) const;
  void remove_namespace(Connection& connection, const std::string& space) const;
  Properties namespace_properties(Connection& connection, const std::string& space) const;
  // Needs Access::kNames.
  void set_namespace_properties(Connection& connection, const std::string& space, const Properties& properties) const;

  // From one statement, and so from one instant. nullopt if that takes more than `most_rows`.
  std::optional<Listing> list_all(Connection& connection, std::optional<size_t> most_rows) const;
  Listing list(Connection& connection, const std::string& space) const;
  std::optional<Entry> get(Connection& connection, const TableName& name) const;
  // In any case.
  std::optional<Entry> find(Connection& connection, const TableName& name) const;

  // These need Access::kNames, and a new name must have been found free under it.
  void add(Connection& connection, const Entry& entry) const;
  void remove(Connection& connection, const Entry& entry) const;
  void rename(Connection& connection, const Entry& entry, const TableName& to) const;

  // Of an Iceberg table, and empty if there is none.
  std::string metadata_location(Connection& connection, const TableName& name) const;
  // False if `expected` is not the current one.
  bool swap_metadata(Connection& connection, const TableName& name, const std::string& expected,
                     const std::string& next) const;

 private:
  void prepare_tables(Database& database, bool is_read_only);
  std::string choose_name(Database& database, const std::string& session_name) const;
  std::vector<Row> select(Connection& connection, const std::string& condition,
                          const std::vector<std::string>& parameters) const;
  std::vector<std::string> key_of(const TableName& name, const std::vector<std::string>& more = {}) const;
  void remove_record(Connection& connection, const TableName& name) const;

  std::string label_;
  std::string catalog_name_;
  bool has_type_column_ = false;  // schema V1
  bool has_own_table_ = false;
  std::string all_rows_;  // a subquery over all three tables
};

}  // namespace lakelet::sql
