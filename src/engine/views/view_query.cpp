#include "engine/views/view_query.h"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/optimizer/column_binding_replacer.hpp>
#include <duckdb/optimizer/cte_inlining.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/parser/tableref/bound_ref_wrapper.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_materialized_cte.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include "engine/dialect/dialects.h"
#include "engine/views/plan_shape.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::engine::views {
namespace {

using duckdb::Binder;
using duckdb::ColumnBinding;
using duckdb::LogicalType;
using enum duckdb::LogicalOperatorType;
using Expression = duckdb::unique_ptr<duckdb::Expression>;
using Expressions = duckdb::vector<Expression>;

// Six tables that are joined, and have all changed.
constexpr size_t kMostTerms = 63;

// The scans and groupings that give their changes in place of their rows, by their places in the part. With A and B as
// they are now, A join B has changed by dA join B + A join dB - dA join dB, and so on for more tables.
using Term = std::set<size_t>;

bool is_input(const duckdb::LogicalOperator& step) {
  return step.type == LOGICAL_GET || step.type == LOGICAL_AGGREGATE_AND_GROUP_BY;
}

const Relation& changes_of(const duckdb::LogicalOperator& input, const PlanShape& plan, const Inputs& inputs) {
  return (input.type == LOGICAL_GET ? inputs.source_changes : inputs.group_changes).at(plan.numbers.at(&input));
}

std::vector<Term> terms_of(const duckdb::LogicalOperator& step, const PlanShape& plan, const Inputs& inputs,
                           size_t& place) {
  std::vector<Term> terms;
  if (is_input(step)) {
    if (changes_of(step, plan, inputs)) terms.push_back({place});
    ++place;
    return terms;
  }
  for (const Plan& child : step.children) {
    const size_t joined = step.type == LOGICAL_UNION ? 0 : terms.size();
    for (const Term& term : terms_of(*child, plan, inputs, place)) {
      terms.push_back(term);
      for (size_t i = 0; i < joined; ++i) terms.emplace_back(term).insert(terms[i].begin(), terms[i].end());
    }
    if (joined > 0 && terms.size() > kMostTerms)
      fail(ErrorKind::kUnsupported, "too many of its joined tables have changed");
  }
  return terms;
}

Expression reference(const LogicalType& type, ColumnBinding binding) {
  return duckdb::make_uniq<duckdb::BoundColumnRefExpression>(type, binding);
}

Expressions first_columns(duckdb::LogicalOperator& step, size_t count) {
  step.ResolveOperatorTypes();
  const duckdb::vector<ColumnBinding> bindings = step.GetColumnBindings();
  Expressions columns;
  for (size_t i = 0; i < count; ++i) columns.push_back(reference(step.types.at(i), bindings.at(i)));
  return columns;
}

Plan project(duckdb::idx_t table_index, Expressions columns, Plan rows) {
  auto projection = duckdb::make_uniq<duckdb::LogicalProjection>(table_index, std::move(columns));
  projection->AddChild(std::move(rows));
  return projection;
}

// Makes a weight a column of the projection, and gives that column. nullptr stays so.
Expression carry(duckdb::LogicalOperator& projection, Expression weight) {
  if (!weight) return nullptr;
  projection.expressions.push_back(std::move(weight));
  return reference(LogicalType::BIGINT,
                   {projection.Cast<duckdb::LogicalProjection>().table_index, projection.expressions.size() - 1});
}

ast::Table as_table(Binder& binder, Plan projection, const Names& names) {
  projection->ResolveOperatorTypes();
  auto scope = Binder::CreateBinder(binder.context, &binder);
  scope->bind_context.AddGenericBinding(projection->Cast<duckdb::LogicalProjection>().table_index, "part", names,
                                        projection->types);
  duckdb::BoundStatement rows;
  rows.plan = std::move(projection);
  return duckdb::make_uniq<duckdb::BoundRefWrapper>(std::move(rows), std::move(scope));
}

Plan result_of(Binder& binder, duckdb::BoundStatement query) {
  Expressions columns = first_columns(*query.plan, query.types.size());
  return project(binder.GenerateTableIndex(), std::move(columns), std::move(query.plan));
}

// A projection of the keys and the measures' arguments, which are NULL in the rows that a measure leaves out.
Plan input_of(Binder& binder, duckdb::LogicalAggregate& aggregate, const Grouping& grouping) {
  Expressions columns;
  const auto cast = [&](Expression value, const LogicalType& type) {
    return duckdb::BoundCastExpression::AddCastToType(binder.context, std::move(value), type);
  };
  for (Expression& key : aggregate.groups) {
    const LogicalType type = kept_type(key->return_type).value();
    columns.push_back(cast(std::move(key), type));
  }
  for (size_t i = 0; i < grouping.measures.size(); ++i) {
    auto& call = aggregate.expressions[i]->Cast<duckdb::BoundAggregateExpression>();
    Expression value = duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(true));
    if (!call.children.empty()) value = std::move(call.children[0]);
    if (grouping.measures[i].kind != Measure::Kind::kCount)
      value = cast(std::move(value), grouping.measures[i].argument);
    if (call.filter) {
      auto none = duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(value->return_type));
      value = duckdb::make_uniq<duckdb::BoundCaseExpression>(std::move(call.filter), std::move(value), std::move(none));
    }
    columns.push_back(std::move(value));
  }
  if (columns.empty()) columns.push_back(duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(0)));
  return project(binder.GenerateTableIndex(), std::move(columns), std::move(aggregate.children.at(0)));
}

// One part of a freshly bound query.
class PartPlan {
 public:
  PartPlan(Binder& binder, duckdb::BoundStatement query, ViewQuery::Part part, const Inputs& inputs)
      : binder_(binder),
        inputs_(inputs),
        whole_(result_of(binder, std::move(query))),
        shape_(Workspace::of(binder.context), whole_),
        root_(part ? input_of(binder, (*shape_.groupings.at(*part))->Cast<duckdb::LogicalAggregate>(),
                              shape_.shape.groupings[*part])
                   : std::move(whole_)) {}

  std::vector<Term> terms() const {
    size_t place = 0;
    return terms_of(*root_, shape_, inputs_, place);
  }

  ast::Table take(const Term& term) {
    term_ = &term;
    Names names = numbered(root_->expressions.size());
    if (rewrite(root_)) names = with_weight(std::move(names));
    moved_.VisitOperator(*root_);
    return as_table(binder_, std::move(root_), names);
  }

 private:
  using Columns = std::vector<std::pair<size_t, LogicalType>>;

  // Gives the weight of the step's rows, or nullptr if they are not changes.
  Expression rewrite(Plan& step) {
    if (is_input(*step)) return substitute(step, term_->contains(place_++));
    if (step->type == LOGICAL_ORDER_BY) return rewrite(step = std::move(step->children[0]));
    Expression weight;
    Plan* changed = nullptr;
    for (Plan& child : step->children) {
      Expression factor = rewrite(child);
      if (!factor) continue;
      weight = weight ? product(std::move(weight), std::move(factor)) : std::move(factor);
      changed = &child;
    }
    if (changed != nullptr && step->type == LOGICAL_UNION) {
      const auto& concatenation = step->Cast<duckdb::LogicalSetOperation>();
      moved_.VisitOperator(**changed);
      Expressions columns = first_columns(**changed, concatenation.column_count);
      step = project(concatenation.table_index, std::move(columns), std::move(*changed));
    }
    return step->type == LOGICAL_PROJECTION ? carry(*step, std::move(weight)) : std::move(weight);
  }

  Expression product(Expression left, Expression right) {
    Expressions factors;
    factors.push_back(std::move(left));
    factors.push_back(std::move(right));
    duckdb::ErrorData error;
    Expression result =
        duckdb::FunctionBinder(binder_).BindScalarFunction(DEFAULT_SCHEMA, "*", std::move(factors), error);
    if (!result) error.Throw();
    return result;
  }

  Expression substitute(Plan& step, bool is_changed) {
    if (!is_changed && step->type == LOGICAL_GET) return nullptr;
    const Relation& rows =
        is_changed ? changes_of(*step, shape_, inputs_) : inputs_.groups.at(shape_.numbers.at(step.get()));
    Columns wanted;
    duckdb::idx_t table_index = 0;
    if (step->type == LOGICAL_GET) {
      const auto& scan = step->Cast<duckdb::LogicalGet>();
      table_index = scan.table_index;
      for (const duckdb::ColumnIndex& column : scan.GetColumnIds()) {
        if (column.IsEmptyColumn()) continue;
        wanted.emplace_back(column.GetPrimaryIndex(), scan.returned_types.at(column.GetPrimaryIndex()));
      }
    } else {
      const auto& aggregate = step->Cast<duckdb::LogicalAggregate>();
      table_index = aggregate.group_index;
      for (const Expression& key : aggregate.groups) wanted.emplace_back(wanted.size(), key->return_type);
      for (size_t i = 0; i < aggregate.expressions.size(); ++i) {
        moved_.replacement_bindings.emplace_back(ColumnBinding(aggregate.aggregate_index, i),
                                                 ColumnBinding(table_index, wanted.size()));
        wanted.emplace_back(wanted.size(), aggregate.expressions[i]->return_type);
      }
    }
    ast::Expressions selected;
    for (const auto& [position, type] : wanted)
      selected.push_back(ast::cast(ast::column(format_text("c{}", position)), type));
    selected.push_back(is_changed ? ast::cast(ast::column(kWeight), LogicalType::BIGINT)
                                  : ast::constant(duckdb::Value(0)));
    const ast::Query query = ast::select(std::move(selected), rows(binder_));
    Plan bound = Binder::CreateBinder(binder_.context, &binder_)->Bind(*query).plan;
    Expressions columns = first_columns(*bound, wanted.size() + (is_changed || wanted.empty() ? 1 : 0));
    step = project(table_index, std::move(columns), std::move(bound));
    return is_changed ? reference(LogicalType::BIGINT, {table_index, wanted.size()}) : nullptr;
  }

  Binder& binder_;
  const Inputs& inputs_;
  Plan whole_;
  PlanShape shape_;
  Plan root_;
  const Term* term_ = nullptr;
  size_t place_ = 0;
  duckdb::ColumnBindingReplacer moved_;
};

void allow_inlining(duckdb::LogicalOperator& step) {
  if (step.type == LOGICAL_MATERIALIZED_CTE)
    step.Cast<duckdb::LogicalMaterializedCTE>().materialize = duckdb::CTEMaterialize::CTE_MATERIALIZE_NEVER;
  for (const Plan& child : step.children) allow_inlining(*child);
}

duckdb::BoundStatement with_inlined_ctes(Binder& binder, duckdb::BoundStatement query) {
  allow_inlining(*query.plan);
  query.plan->ResolveOperatorTypes();
  duckdb::Optimizer optimizer(binder, binder.context);
  query.plan = duckdb::CTEInlining(optimizer).Optimize(std::move(query.plan));
  return query;
}

}  // namespace

ViewQuery::ViewQuery(QueryRunner& runner, const TableName& view, const Definition& definition)
    : runner_(runner),
      query_(runner.parse_query(dialect::respell_view(definition.query)).release()),
      catalog_(definition.catalog.empty() ? runner.workspace().database().duckdb_name(view.catalog)
                                          : definition.catalog),
      space_(definition.space) {
  if (!query_->named_param_map.empty()) fail(ErrorKind::kInvalid, "It cannot have parameters. Write their values out");
  runner.with_binder([&](Binder& binder) {
    duckdb::BoundStatement query = bind(binder);
    shape_ = PlanShape(runner.workspace(), query.plan).shape;
    const bool has_ctes =
        shape_.fingerprint.find(duckdb::LogicalOperatorToString(LOGICAL_MATERIALIZED_CTE)) != std::string::npos;
    if (has_ctes && shape_.is_determined) {
      query = with_inlined_ctes(binder, std::move(query));
      shape_ = PlanShape(runner.workspace(), query.plan).shape;
    }
    shape_.names = query.names;
    shape_.types = query.types;
  });
  duckdb::QueryResult::DeduplicateColumns(shape_.names);
}

duckdb::BoundStatement ViewQuery::bind(Binder& parent) const {
  const auto binder = Binder::CreateBinder(parent.context, &parent, duckdb::BinderType::VIEW_BINDER);
  binder->EntryRetriever().SetSearchPath({duckdb::CatalogSearchEntry(catalog_, space_)});
  binder->SetCanContainNulls(true);
  const ast::Query query = query_->node->Copy();
  return binder->Bind(*query);
}

Relation ViewQuery::whole() const {
  return [this](Binder& binder) {
    return as_table(binder, result_of(binder, bind(binder)), numbered(shape_.names.size()));
  };
}

Relation ViewQuery::rows(Part part, Inputs inputs) const {
  return [this, part, inputs = std::move(inputs)](Binder& binder) {
    return PartPlan(binder, with_inlined_ctes(binder, bind(binder)), part, inputs).take({});
  };
}

Relation ViewQuery::changes(Part part, const Inputs& inputs) const {
  std::vector<Term> terms;
  runner_.with_binder(
      [&](Binder& binder) { terms = PartPlan(binder, with_inlined_ctes(binder, bind(binder)), part, inputs).terms(); });
  Relations relations;
  std::vector<std::string> sum;
  for (const Term& term : terms) {
    const std::string name = format_text("term{}", sum.size());
    relations[name] = [this, part, inputs, term](Binder& binder) {
      return PartPlan(binder, with_inlined_ctes(binder, bind(binder)), part, inputs).take(term);
    };
    sum.push_back(format_text("SELECT * REPLACE ({}w AS w) FROM {}", term.size() % 2 == 0 ? "-" : "", name));
  }
  return sum.empty() ? Relation() : query(join(sum, " UNION ALL "), std::move(relations));
}

}  // namespace lakelet::engine::views
