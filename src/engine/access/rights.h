#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "model/privilege.h"

// What one user of the server may do, as a value. It needs none of DuckDB's headers.
//
// Tables and columns change behind the server's back. So a grant holds only while everything that is known of its table
// still fits, and a policy or mask holds while anything does.
namespace lakelet::engine::access {

// With an empty name it is a namespace, and with an empty namespace too the whole lake.
struct TableIdentity {
  TableName name{};
  std::string id{};  // empty where the table has none yet
  std::string location{};
  // What a materialised view reads, at any depth. These are never stored.
  std::vector<TableIdentity> sources{};
  bool has_unknown_sources = false;
};

inline constexpr const char* kViewId = "view";

// A format without ids for its tables gets one in the table's folder, if `makes_id`.
TableIdentity identify(ObjectStore& store, const Relation& relation, bool makes_id = false);
TableIdentity identify(ObjectStore& store, const TableName& name, const TableLog& log, const Snapshot* snapshot,
                       bool makes_id = false);

struct ColumnIdentity {
  std::string name{};
  std::string stored_name{};
  std::optional<int32_t> stored_id{};

  static ColumnIdentity of(const Field& field) { return {field.name, field.stored_name, field.stored_id}; }
  // In any version of the same table.
  bool is(const Field& field) const;
  bool operator==(const ColumnIdentity&) const = default;
};

struct Grant {
  std::string grantee{};
  Privilege privilege = Privilege::kSelect;
  TableIdentity on{};
  std::optional<ColumnIdentity> column{};
  bool is_location = false;  // kCreate of tables in `on.location`
};

// A policy, or the mask of a column.
struct Rule {
  struct Input {
    std::string written{};  // as the expression names it
    ColumnIdentity column{};
  };

  std::string name{};  // of a policy
  std::optional<ColumnIdentity> masked{};
  std::string role{};
  TableIdentity table{};
  std::string expression{};
  std::vector<Input> inputs{};
  std::vector<ColumnIdentity> known_columns{};  // all that the table had when a mask was set

  bool is_for(const TableIdentity& other) const;
};

bool is_same_name(const TableName& left, const TableName& right);
const char* name_of(Privilege privilege);
// Such as "table sales.orders" or "namespace sales".
std::string label_of(const TableName& name);

struct Rights {
  std::string user{};
  bool is_admin = false;
  std::vector<Grant> grants{};  // of the user and all their roles
  std::vector<Rule> rules{};    // likewise; none for an admin

  // False where no table of this name could be seen.
  bool may_see(const TableName& name) const;
  // Whether the checks below can depend on more than the name.
  bool needs_identity(const TableName& name) const;

  bool can_see(const TableIdentity& table) const;
  bool allows(Privilege privilege, const TableIdentity& table) const;
  bool allows(Privilege privilege, const TableIdentity& table, const Field& column) const;
  bool allows_some_column(Privilege privilege, const TableIdentity& table) const;
  bool allows_location(const std::string& location) const;
  std::vector<const Rule*> rules_of(const TableIdentity& table) const;
  // By a policy, a mask, or SELECT on only some columns.
  bool is_restricted(const TableIdentity& table) const;
  // A materialised view holds what all the rows of its sources gave. A rule on the view itself replaces theirs.
  bool is_restricted_by_source(const TableIdentity& view) const;
  bool has_restrictions() const;

  std::string denial(Privilege privilege, const TableName& name) const;
};

}  // namespace lakelet::engine::access
