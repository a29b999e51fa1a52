#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/commands/rewrite.h"
#include "format/table_services.h"

// Carries out the plans of a format's table services. Each call commits by itself, and ends the workspace's
// transaction, which must have no edits.
namespace lakelet::engine {

struct ServicedTable {
  QueryRunner& runner;
  std::shared_ptr<TableLog> log;  // has table services
  std::string label;
  std::function<void()> before_commit{};  // of a plan whose files are written

  TableServices& services() const { return *log->table_services(); }
};

// Adds what it did to `result`. It does nothing if the plan is done, or if another process is running it.
void run_plan(const ServicedTable& table, PlanKind kind, Version plan, RewriteResult& result);
// For a plan that the caller has just made, and that is withdrawn if it fails.
void run_own_plan(const ServicedTable& table, PlanKind kind, Version plan, RewriteResult& result);

// What comes before the packing of files: it runs the pending plans, and compacts the logs that the request covers.
RewriteResult run_table_services(const ServicedTable& table, const RewriteRequest& request);

// The order that a clustering's plan names.
RowOrder order_of(const TableMetadata& table, const RewritePlan& plan);
// Refuses a table whose groups must stay.
void check_can_cluster(const ServicedTable& table, const TableMetadata& metadata, std::span<const FileSlice> slices);

}  // namespace lakelet::engine
