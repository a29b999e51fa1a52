#pragma once

#include <deque>
#include <duckdb/catalog/catalog_entry.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/database.h"
#include "engine/io/pipe_copies.h"
#include "engine/scan/table_source.h"
#include "table/transaction.h"

namespace lakelet::engine {

class ScanPlan;
struct SinkRequest;

// The tables that one session's current transaction has touched, each at the snapshot at which it was first touched,
// and what the current statement lends to DuckDB's callbacks. Outside BEGIN, each statement is a transaction.
class Workspace final : public duckdb::ClientContextState {
 public:
  Workspace(std::shared_ptr<Database> database, std::string user);
  ~Workspace() override;

  static Workspace& attach(duckdb::ClientContext& context, std::shared_ptr<Database> database);
  static Workspace& of(duckdb::ClientContext& context);
  // nullptr unless the context runs a statement that may be run again.
  static PipeCopies* pipe_copies_of(duckdb::ClientContext& context);

  Database& database() { return *database_; }
  const std::string& user() const { return user_; }
  void set_user(std::string user) { user_ = std::move(user); }

  // The catalog that holds the name.
  Catalog& catalog_of(const TableName& name);
  // Names resolve once a transaction, and include the tables that it is creating.
  const std::optional<Relation>& find(const TableName& name);
  std::optional<std::string> find_namespace(const TableName& within);
  // These throw kNotFound. An empty format is detected.
  std::shared_ptr<Transaction> open(const Relation& relation);
  std::shared_ptr<Transaction> open_location(const std::string& location, const std::string& format);
  // Also for a table in the schema of tables by location, and for a branch.
  std::shared_ptr<Transaction> open(const TableName& name);
  // A transaction on the table of `log`, which need not exist, and which `name` stands for from now on.
  std::shared_ptr<Transaction> open_for_creation(const TableName& name, const std::shared_ptr<TableLog>& log);
  TableSource source_of(const std::shared_ptr<Transaction>& table) const;
  // The namespace's tables and views, with those that the transaction is creating.
  std::vector<Relation> relations_in(const TableName& within);

  // Refuses a table that cannot be committed in one step with those written before.
  void begin_writing(const std::shared_ptr<Transaction>& table);
  // Runs after the commit, and only if there is one.
  void after_commit(std::function<void()> action) { after_commit_.push_back(std::move(action)); }
  std::shared_ptr<ScanRead> add_read(const std::shared_ptr<Transaction>& table);

  bool is_explicit() const { return is_explicit_; }
  void begin_explicit(bool is_read_only);
  const std::vector<std::shared_ptr<Transaction>>& written() const { return written_; }
  // The tables that have edits, for messages.
  std::string written_labels() const;
  std::optional<Version> commit(const std::function<void()>& check_cancelled);
  // Forgets the transaction, and deletes what it wrote and did not commit.
  void end_transaction();

  // What follows lasts until the next statement starts.
  void start_statement();
  RowAddresses& addresses() { return *addresses_; }
  // Equal plans get one number.
  size_t keep_plan(const ScanPlan& plan);
  const ScanPlan& kept_plan(size_t number) const;
  duckdb::CatalogEntry& keep_entry(const std::string& key,
                                   const std::function<duckdb::unique_ptr<duckdb::CatalogEntry>()>& make);
  // Counts values that an identity column hands out, and returns how many it had before. Thread-safe.
  int64_t take_identities(size_t column, int64_t count);
  std::map<size_t, int64_t> taken_identities() { return std::exchange(identities_, {}); }

  SinkRequest* sink_request = nullptr;
  PipeCopies* pipe_copies = nullptr;

 private:
  struct OpenCatalog {
    std::shared_ptr<Catalog> catalog{};
    NameLookup lookup{};
  };

  OpenCatalog& use_catalog(const std::string& name);
  std::shared_ptr<Transaction> open(const std::shared_ptr<TableLog>& log, const std::string& label,
                                    const std::function<SnapshotPtr()>& snapshot = {});
  std::shared_ptr<Transaction> open_branch(const TableName& table, const std::string& suffix);

  std::shared_ptr<Database> database_;
  std::string user_;
  std::mutex mutex_;  // guards what DuckDB's threads add: reads and identities

  std::map<std::string, OpenCatalog> catalogs_;
  std::map<std::string, std::optional<Relation>> relations_;
  std::map<std::string, std::optional<std::string>> namespaces_;
  std::map<std::string, std::shared_ptr<Transaction>> tables_;  // by their log's identity
  std::vector<std::shared_ptr<Transaction>> written_;
  std::vector<Relation> created_;
  std::vector<std::function<void()>> after_commit_;
  std::vector<std::shared_ptr<ScanRead>> reads_;
  bool is_explicit_ = false;
  bool is_read_only_ = false;

  std::unique_ptr<RowAddresses> addresses_ = std::make_unique<RowAddresses>();
  std::map<size_t, int64_t> identities_;
  std::vector<std::unique_ptr<ScanPlan>> plans_;
  std::map<std::string, duckdb::unique_ptr<duckdb::CatalogEntry>> entries_;
};

// The format that a schema of tables by location stands for, which may be empty; nullopt for a namespace.
std::optional<std::string> format_of_location_schema(std::string_view schema);

}  // namespace lakelet::engine
