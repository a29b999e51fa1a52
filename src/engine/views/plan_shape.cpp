#include "engine/views/plan_shape.h"

#include <duckdb/common/serializer/binary_serializer.hpp>
#include <duckdb/common/serializer/memory_stream.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_join.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include "engine/scan/scan_plan.h"
#include "engine/types.h"
#include "model/error.h"

namespace lakelet::engine::views {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using enum duckdb::LogicalOperatorType;

bool has_text(const duckdb::Expression& expression) {
  bool has = duckdb::TypeVisitor::Contains(expression.return_type, LogicalTypeId::VARCHAR);
  duckdb::ExpressionIterator::EnumerateChildren(expression,
                                                [&](const duckdb::Expression& child) { has = has || has_text(child); });
  return has;
}

// Empty for a step through which each row passes on its own.
std::string obstacle_in(const duckdb::LogicalOperator& step) {
  switch (step.type) {
    case LOGICAL_PROJECTION:
    case LOGICAL_FILTER:
    case LOGICAL_UNNEST:
    case LOGICAL_ORDER_BY:
    case LOGICAL_CROSS_PRODUCT:
    case LOGICAL_DUMMY_SCAN:
    case LOGICAL_GET:
    case LOGICAL_AGGREGATE_AND_GROUP_BY:
      return "";
    case LOGICAL_EXPRESSION_GET:
      return step.children.at(0)->type == LOGICAL_DUMMY_SCAN ? "" : "a subquery";
    case LOGICAL_COMPARISON_JOIN:
    case LOGICAL_ANY_JOIN: {
      const duckdb::JoinType type = step.Cast<duckdb::LogicalJoin>().join_type;
      if (type == duckdb::JoinType::INNER) return "";
      const bool is_outer = duckdb::IsLeftOuterJoin(type) || duckdb::IsRightOuterJoin(type);
      return is_outer ? "an outer join" : "a subquery, or a semi or anti join";
    }
    case LOGICAL_UNION:
      return step.Cast<duckdb::LogicalSetOperation>().setop_all ? "" : "UNION without ALL";
    case LOGICAL_DEPENDENT_JOIN:
    case LOGICAL_DELIM_JOIN:
      return "a subquery";
    case LOGICAL_WINDOW:
      return "a window function";
    default:
      return duckdb::LogicalOperatorToString(step.type);
  }
}

std::optional<Measure> measure_of(const duckdb::BoundAggregateExpression& call) {
  using enum Measure::Kind;
  const std::string& name = call.function.name;
  if (call.IsDistinct() || call.order_bys || call.children.size() > 1) return std::nullopt;
  if (name == "count" || name == "count_star") return Measure{.kind = kCount};
  if (call.children.empty()) return std::nullopt;
  const LogicalType& argument = call.children[0]->return_type;
  if (name == "min" || name == "max") {
    const std::optional<LogicalType> kept = kept_type(argument);
    // An enum's order is not that of its text.
    if (!kept || argument.id() == LogicalTypeId::ENUM) return std::nullopt;
    return Measure{.kind = name == "min" ? kMinimum : kMaximum, .argument = *kept};
  }
  if (!argument.IsNumeric() || (name != "sum" && name != "avg" && name != "mean")) return std::nullopt;
  return Measure{.kind = name == "sum" ? kSum : kAverage, .argument = argument};
}

bool is_used(duckdb::LogicalOperator& step, const duckdb::ColumnBinding& column) {
  bool is_found = false;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(step, [&](const duckdb::unique_ptr<duckdb::Expression>* found) {
    duckdb::ExpressionIterator::VisitExpression<duckdb::BoundColumnRefExpression>(
        **found, [&](const auto& reference) { is_found = is_found || reference.binding == column; });
  });
  return is_found || std::ranges::any_of(step.children, [&](const Plan& child) { return is_used(*child, column); });
}

template <typename Part>
std::string bytes_of(const Part& part) {
  duckdb::MemoryStream bytes;
  duckdb::BinarySerializer::Serialize(part, bytes);
  return {duckdb::const_char_ptr_cast(bytes.GetData()), bytes.GetPosition()};
}

// With what is in none of its expressions, such as a join's comparisons, the direction of an order or a limit.
std::string bytes_without_children(duckdb::LogicalOperator& step) {
  auto children = std::exchange(step.children, {});
  std::string bytes = bytes_of(step);
  step.children = std::move(children);
  return bytes;
}

// A column or a part of one that takes another's name has other values, though no commit need change a row.
std::string storage_of(const Field& field, size_t position) {
  std::string text = format_text("{} {} {}\n", field.name, field.stored_name,
                                 field.stored_id.value_or(static_cast<int32_t>(position)));
  for (size_t i = 0; i < field.type.children.size(); ++i) text += storage_of(field.type.children[i], i);
  return text;
}

}  // namespace

std::optional<LogicalType> kept_type(const LogicalType& type) {
  if (type.IsNested() || type.id() == LogicalTypeId::VARIANT || type.id() == LogicalTypeId::SQLNULL)
    return std::nullopt;
  try {
    return to_duckdb(field_from_duckdb("value", type).type);
  } catch (const Error&) {
    return std::nullopt;
  }
}

PlanShape::PlanShape(Workspace& workspace, Plan& root) : workspace_(workspace), root_(*root) { visit(root); }

void PlanShape::note_obstacle(std::string what) {
  if (shape.obstacle.empty()) shape.obstacle = std::move(what);
}

void PlanShape::visit(Plan& step) {
  if (const std::string obstacle = obstacle_in(*step); !obstacle.empty()) note_obstacle("it has " + obstacle);
  for (Plan& child : step->children) visit(child);
  shape.fingerprint += format_text("{} {}\n", duckdb::LogicalOperatorToString(step->type), step->children.size());
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      *step, [&](const duckdb::unique_ptr<duckdb::Expression>* found) { visit_expression(**found); });
  if (step->type == LOGICAL_GET) visit_scan(step->Cast<duckdb::LogicalGet>());
  if (step->type == LOGICAL_AGGREGATE_AND_GROUP_BY) visit_grouping(step);
  // A sample may differ each time, and listed rows come from outside the tables.
  if (step->type == LOGICAL_SAMPLE || step->type == LOGICAL_CHUNK_GET) shape.is_determined = false;
  if (shape.is_determined && step->type != LOGICAL_GET) shape.fingerprint += bytes_without_children(*step);
}

void PlanShape::visit_expression(const duckdb::Expression& expression) {
  if (expression.HasSubquery() || !expression.IsConsistent()) {
    shape.is_determined = false;
    return note_obstacle(expression.HasSubquery() ? "it has a subquery"
                                                  : "it has a function such as now() or random()");
  }
  shape.has_text = shape.has_text || has_text(expression);
  shape.fingerprint += bytes_of(expression);
}

void PlanShape::visit_scan(duckdb::LogicalGet& scan) {
  const auto* plan = dynamic_cast<const ScanPlan*>(scan.bind_data.get());
  if (plan == nullptr && scan.GetTable()) {
    fail(ErrorKind::kInvalid, "It reads {}, which is not in the lake, so that other sessions could not refresh it",
         scan.GetTable()->name);
  }
  if (plan == nullptr || !plan->entry) {
    shape.is_determined = false;
    return note_obstacle("it reads from a function, and not from a table by its name");
  }
  const TableSource& read = plan->source();
  const auto known =
      std::ranges::find_if(shape.sources, [&](const Source& source) { return source.table->base() == read.snapshot; });
  const auto number = static_cast<size_t>(known - shape.sources.begin());
  if (known == shape.sources.end()) {
    shape.sources.push_back({.table = std::make_shared<Transaction>(workspace_.database().services(), read.log,
                                                                    read.snapshot, read.label, workspace_.user())});
  }
  numbers[&scan] = number;
  shape.fingerprint += format_text("{} {} {}\n", number, read.log->format_name(), read.log->identity());
  for (const duckdb::ColumnIndex& column : scan.GetColumnIds()) {
    // DuckDB gives this to a scan of no columns, as for count(*).
    if (column.IsEmptyColumn()) continue;
    if (column.IsVirtualColumn()) {
      shape.is_determined = false;
      return note_obstacle("it reads a column that says where a row is stored");
    }
    const Field& field = plan->table()->schema.fields.at(column.GetPrimaryIndex());
    shape.sources[number].columns.insert(column.GetPrimaryIndex());
    shape.fingerprint += storage_of(field, column.GetPrimaryIndex());
  }
}

void PlanShape::visit_grouping(Plan& step) {
  const auto& aggregate = step->Cast<duckdb::LogicalAggregate>();
  numbers[step.get()] = groupings.size();
  groupings.push_back(&step);
  Grouping& grouping = shape.groupings.emplace_back(Grouping{.key_count = aggregate.groups.size()});
  if (aggregate.grouping_sets.size() > 1 || !aggregate.grouping_functions.empty())
    note_obstacle("it has GROUPING SETS");
  for (const auto& key : aggregate.groups) {
    if (!kept_type(key->return_type)) note_obstacle("it groups by a value of type " + key->return_type.ToString());
  }
  for (const auto& expression : aggregate.expressions) {
    const auto& call = expression->Cast<duckdb::BoundAggregateExpression>();
    if (const std::optional<Measure> measure = measure_of(call)) {
      grouping.measures.push_back(*measure);
    } else if (call.function.name == "any_value" &&
               !is_used(root_, {aggregate.aggregate_index, grouping.measures.size()})) {
      // Spark's sum and avg have one only to learn their argument's type.
      grouping.measures.push_back({.kind = Measure::Kind::kCount});
    } else {
      note_obstacle(
          format_text("it has the aggregate {}({}...)", call.function.name, call.IsDistinct() ? "DISTINCT " : ""));
    }
  }
}

}  // namespace lakelet::engine::views
