#pragma once

#include <duckdb/planner/logical_operator.hpp>
#include <map>

#include "engine/views/view_query.h"

namespace lakelet::engine::views {

using Plan = duckdb::unique_ptr<duckdb::LogicalOperator>;

// Reads a plan that has been bound and not optimized. The same query always gets the same numbers.
class PlanShape {
 public:
  PlanShape(Workspace& workspace, Plan& root);

  QueryShape shape;
  std::map<const duckdb::LogicalOperator*, size_t> numbers;  // of the source of each scan, and of each grouping
  std::vector<Plan*> groupings;

 private:
  void visit(Plan& step);
  void visit_scan(duckdb::LogicalGet& scan);
  void visit_grouping(Plan& step);
  void visit_expression(const duckdb::Expression& expression);
  void note_obstacle(std::string what);

  Workspace& workspace_;
  duckdb::LogicalOperator& root_;
};

// The type in which a value of a grouping is kept between refreshes, or nullopt if it cannot be.
std::optional<duckdb::LogicalType> kept_type(const duckdb::LogicalType& type);

}  // namespace lakelet::engine::views
