#include "engine/catalog/lake_catalog.h"

#include <duckdb/main/attached_database.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include "engine/access/guard.h"
#include "engine/catalog/lake_schema.h"
#include "engine/errors.h"
#include "engine/workspace.h"

namespace lakelet::engine {
namespace {

using duckdb::ClientContext;
using duckdb::optional_ptr;
using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;

class LakeCatalog final : public duckdb::Catalog {
 public:
  LakeCatalog(duckdb::AttachedDatabase& database, std::string location)
      : Catalog(database), location_(std::move(location)) {}

  void Initialize(bool /*load_builtin*/) override {}
  std::string GetCatalogType() override { return "lakelet"; }
  bool InMemory() override { return false; }
  std::string GetDBPath() override { return location_; }
  bool SupportsTimeTravel() const override { return true; }
  duckdb::DatabaseSize GetDatabaseSize(ClientContext& /*context*/) override { return {}; }

  duckdb::CatalogLookupBehavior CatalogTypeLookupRule(duckdb::CatalogType type) const override {
    return is_relation(type) ? duckdb::CatalogLookupBehavior::STANDARD : duckdb::CatalogLookupBehavior::NEVER_LOOKUP;
  }

  optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction transaction,
                                                        const duckdb::EntryLookupInfo& lookup,
                                                        duckdb::OnEntryNotFound if_not_found) override {
    return called_by_duckdb([&]() -> optional_ptr<duckdb::SchemaCatalogEntry> {
      Workspace& workspace = Workspace::of(transaction.GetContext());
      const auto lock = lock_lookups(transaction.GetContext());
      const std::string& name = lookup.GetEntryName();
      const auto space =
          format_of_location_schema(name) ? name : workspace.find_namespace(name_in(*this, workspace, name));
      if (space) return &schema_entry(*this, workspace, *space);
      if (if_not_found == duckdb::OnEntryNotFound::RETURN_NULL) return nullptr;
      fail(ErrorKind::kNotFound, "Namespace {} does not exist. SHOW NAMESPACES lists those that do", name);
    });
  }

  void ScanSchemas(ClientContext& context, std::function<void(duckdb::SchemaCatalogEntry&)> visit) override {
    const auto lock = lock_lookups(context);
    Workspace& workspace = Workspace::of(context);
    for (const std::string& space :
         called_by_duckdb([&] { return access::namespaces_of(workspace, name_in(*this, workspace, "")); })) {
      visit(schema_entry(*this, workspace, space));
    }
  }

  optional_ptr<duckdb::CatalogEntry> CreateSchema(duckdb::CatalogTransaction, duckdb::CreateSchemaInfo&) override {
    refuse_indirect_write();
  }
  void DropSchema(ClientContext&, duckdb::DropInfo&) override { refuse_indirect_write(); }
  PhysicalOperator& PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalCreateTable&,
                                      PhysicalOperator&) override {
    refuse_indirect_write();
  }
  PhysicalOperator& PlanInsert(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalInsert&,
                               optional_ptr<PhysicalOperator>) override {
    refuse_indirect_write();
  }
  PhysicalOperator& PlanDelete(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalDelete&,
                               PhysicalOperator&) override {
    refuse_indirect_write();
  }
  PhysicalOperator& PlanUpdate(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalUpdate&,
                               PhysicalOperator&) override {
    refuse_indirect_write();
  }
  duckdb::unique_ptr<duckdb::LogicalOperator> BindCreateIndex(duckdb::Binder&, duckdb::CreateStatement&,
                                                              duckdb::TableCatalogEntry& table,
                                                              duckdb::unique_ptr<duckdb::LogicalOperator>) override {
    throw duckdb::NotImplementedException("CREATE INDEX on table %s must be a statement of its own", table.name);
  }

 private:
  std::string location_;
};

class IdleTransactions final : public duckdb::TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  duckdb::Transaction& StartTransaction(ClientContext& context) override {
    auto transaction = std::make_unique<duckdb::Transaction>(*this, context);
    duckdb::Transaction& started = *transaction;
    const std::scoped_lock lock(mutex_);
    open_.emplace(&started, std::move(transaction));
    return started;
  }
  duckdb::ErrorData CommitTransaction(ClientContext& /*context*/, duckdb::Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }
  void RollbackTransaction(duckdb::Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    open_.erase(&transaction);
  }
  void Checkpoint(ClientContext& /*context*/, bool /*force*/) override {}

 private:
  std::mutex mutex_;
  std::map<duckdb::Transaction*, std::unique_ptr<duckdb::Transaction>> open_;
};

}  // namespace

duckdb::shared_ptr<duckdb::StorageExtension> make_storage_extension() {
  auto extension = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  extension->attach = [](auto, ClientContext&, duckdb::AttachedDatabase& database, const std::string&,
                         duckdb::AttachInfo&, duckdb::AttachOptions& options) -> duckdb::unique_ptr<duckdb::Catalog> {
    return duckdb::make_uniq<LakeCatalog>(database, options.options[kLocationOption].ToString());
  };
  extension->create_transaction_manager = [](auto, duckdb::AttachedDatabase& database,
                                             duckdb::Catalog&) -> duckdb::unique_ptr<duckdb::TransactionManager> {
    return duckdb::make_uniq<IdleTransactions>(database);
  };
  return extension;
}

}  // namespace lakelet::engine
