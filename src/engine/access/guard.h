#pragma once

#include <duckdb/function/function.hpp>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/access/governed.h"
#include "engine/workspace.h"

namespace lakelet::engine::access {

// Holds one governed session to its user's rights. Every check that fails throws.
class Guard {
 public:
  // nullptr for a local session.
  static Guard* of(const Workspace& workspace);
  static Guard* of(duckdb::ClientContext& context) { return of(Workspace::of(context)); }
  static Guard& attach(Workspace& workspace, Reports reports);
  static void detach(const Workspace& workspace);

  Guard(Workspace& workspace, Reports reports) : workspace_(workspace), reports_(std::move(reports)) {}

  void begin(std::shared_ptr<const Rights> rights, bool only_describes);
  const Rights& rights() const { return *rights_; }
  bool only_describes() const { return only_describes_; }
  const Reports& reports() const { return reports_; }
  Trace& trace() { return trace_; }
  // New for each statement. What only Lakelet's own syntax trees may name has it in its name.
  uint64_t secret() const { return secret_; }

  [[noreturn]] void refuse(const std::string& message);
  // For what no user of the server may do.
  [[noreturn]] void refuse_remotely(std::string_view what);
  void require_admin(std::string_view what);
  void require(Privilege privilege, const TableIdentity& table);
  // Also that no policy, mask or grant of columns keeps any of the table from the user.
  void require_whole(Privilege privilege, const TableIdentity& table);
  void require_some_column(const TableIdentity& table);  // to select
  // From now on, the statement needs that of every table that it names.
  void require_of_all(Privilege privilege) { needed_of_all_ = privilege; }
  bool allows(Privilege privilege, const TableIdentity& table) const;
  bool is_restricted(const TableIdentity& table) const { return !is_own(table) && rights_->is_restricted(table); }

  // What the workspace asks.
  void check_found(const Relation& relation);
  void check_opened(const TableName& name, const Transaction& table);
  void check_opened_location(const std::string& location);
  void check_writing(const Transaction& table);
  void check_commit(const std::vector<std::shared_ptr<Transaction>>& written);
  void hide(std::vector<Relation>& relations) const;

  // Of a table that the statement has opened by its name.
  const TableIdentity& identity_of(const TableLog& log);
  const TableIdentity& identity_of(const TableName& name) { return identity_of(*workspace_.open(name)->log()); }
  std::vector<TableName> opened_names() const;
  TableIdentity identity_of(const Relation& relation) const;

  void admit_location(const TableName& name, const std::string& location);
  // The transaction's own new table, on which its user may do anything.
  void admit_creation(const TableName& name) { created_.push_back(name); }
  void admit_target(const TableIdentity& table) { targets_.insert(table.location); }
  bool is_target(const TableIdentity& table) const { return targets_.contains(table.location); }

  // For DuckDB to copy a plan.
  size_t keep(duckdb::unique_ptr<duckdb::FunctionData> plan);
  const duckdb::FunctionData& kept(size_t number) const { return *plans_.at(number); }

 private:
  bool is_own(const TableIdentity& table) const;
  void require_needed(const TableIdentity& table);

  Workspace& workspace_;
  Reports reports_;

  // These last for a transaction.
  std::vector<TableName> created_;
  std::set<std::string> writable_;  // by location

  // These last for a statement.
  std::shared_ptr<const Rights> rights_;
  bool only_describes_ = false;
  uint64_t secret_ = 0;
  Trace trace_;
  std::optional<Privilege> needed_of_all_;
  std::map<std::string, TableIdentity> opened_;  // by location
  std::set<std::string> locations_;
  std::set<std::string> targets_;
  std::vector<duckdb::unique_ptr<duckdb::FunctionData>> plans_;
};

// For a second connection that ends before the session does.
inline std::shared_ptr<Database> borrow(Database& database) { return {std::shared_ptr<void>(), &database}; }

// Those that the session may see.
std::vector<std::string> namespaces_of(Workspace& workspace, const TableName& within);

}  // namespace lakelet::engine::access
