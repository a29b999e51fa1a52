#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/access/rights.h"
#include "engine/connection.h"
#include "engine/dialect/sql.h"

// What the server sees of the engine's access control. It needs none of DuckDB's headers.
namespace lakelet::engine::access {

class Guard;

// The storage option that opens a lake for a server: its tables are confined to their locations, and none of its
// sessions has the functions that reach files, settings or secrets.
inline constexpr const char* kConfinedOption = "lakelet.confined";

// The table functions that list what the server stores.
inline constexpr const char* kReportFunctions[] = {"lake_users",    "lake_roles", "lake_tokens", "lake_grants",
                                                   "lake_policies", "lake_masks", "lake_audit"};

struct Report {
  enum class Type : uint8_t { kText, kInteger, kTime };  // a time is microseconds since 1970
  using Row = std::vector<std::string>;                  // empty text is NULL
  // Gives some rows at each call, and none at the end.
  using Reader = std::function<std::vector<Row>()>;

  std::vector<std::pair<std::string, Type>> columns{};
  std::function<Reader()> open{};
};

// nullopt if the user may not have the report of this function.
using Reports = std::function<std::optional<Report>(const std::string& function, const Rights& rights)>;

// A change that grants, policies and masks have to follow.
struct NameChange {
  enum class Kind : uint8_t { kCreated, kRenamed, kDropped, kColumnRenamed };

  Kind kind = Kind::kCreated;
  TableName name{};
  TableName to{};
  std::string column{};
  std::string new_column{};
};

// What a statement did.
struct Trace {
  std::string refusal{};  // the message of the last
  std::set<std::string> objects{};
  std::vector<TableIdentity> restricted{};  // of which the user sees only a part
  std::vector<NameChange> changes{};        // they count only if it succeeded
};

// Puts a session under a user's rights for good. It must not outlive the connection.
class Governor {
 public:
  Governor(Connection& connection, std::shared_ptr<const Rights> rights, Reports reports);

  // Before each statement. With `only_describes`, it gives its columns and does nothing.
  void begin(std::shared_ptr<const Rights> rights, bool only_describes = false);
  Trace end();

  // With the session's namespace and the stored spelling. An empty `name.name` stands for a namespace.
  TableName resolve(const dialect::QualifiedName& name);
  // Checks a rule's expression against its table, and fills in its columns. `masked` needs only its name.
  void complete(Rule& rule);

 private:
  Connection& connection_;
  Guard* guard_ = nullptr;
};

// Throws another error in place of one that names a file of the table, since its folder can be a hidden value.
void hide_files(const TableIdentity& table, const Error& error);

// As identify(), with the sources of a materialised view.
TableIdentity identify_with_sources(Database& database, const TableName& name, const TableLog& log,
                                    const Snapshot* snapshot);

std::shared_ptr<Catalog> catalog_of(Database& database);
ObjectStore& store_of(Database& database);
// Why the user may not put the table at the normalised location, or nullopt if they may.
std::optional<std::string> objection_to_location(Database& database, const Rights& rights, const TableName& table,
                                                 const std::string& location);

}  // namespace lakelet::engine::access
