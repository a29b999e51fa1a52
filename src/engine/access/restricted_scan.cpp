#include "engine/access/restricted_scan.h"

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "engine/access/view_sources.h"
#include "engine/errors.h"
#include "engine/scan/predicates.h"
#include "engine/scan/scan_function.h"
#include "engine/types.h"

namespace lakelet::engine::access {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::idx_t;
using duckdb::LogicalType;
using Bound = duckdb::unique_ptr<duckdb::Expression>;

constexpr const char* kFunction = "lakelet_restricted_scan";
// EXPLAIN shows it, so it cannot depend on the rows.
constexpr idx_t kAssumedRows = 100'000;

struct BoundRules {
  Bound policy;              // may be nullptr
  std::vector<Bound> masks;  // by position in the table; nullptr where there is none
};

struct RestrictedPlan final : FunctionData {
  RestrictedPlan(ScanPlan whole, std::shared_ptr<const Sight> seen, std::shared_ptr<const BoundRules> bound)
      : plan(std::move(whole)), sight(std::move(seen)), rules(std::move(bound)) {}

  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<RestrictedPlan>(plan.Copy()->Cast<ScanPlan>(), sight, rules);
  }
  bool Equals(const FunctionData& other) const override {
    return rules == other.Cast<RestrictedPlan>().rules && plan.Equals(other.Cast<RestrictedPlan>().plan);
  }
  bool SupportStatementCache() const override { return false; }

  ScanPlan plan;
  std::shared_ptr<const Sight> sight;
  std::shared_ptr<const BoundRules> rules;
};

// The cause may quote a hidden value, or the rule.
[[noreturn]] void fail_in_rule(const Sight& sight, const std::exception& cause) {
  const duckdb::ErrorData error(cause);
  if (error.Type() == duckdb::ExceptionType::INTERRUPT) rethrow(error);
  fail(ErrorKind::kInvalid,
       "Permission denied: a policy or mask cannot be applied to this version of table {}. An admin can set it again",
       sight.table.name.to_string());
}

// Rows stream, so this error may come after the statement has returned.
void hiding_files(const Sight& sight, const std::function<void()>& body) {
  called_by_duckdb([&] {
    try {
      calling_duckdb(body);
    } catch (const Error& error) {
      hide_files(sight.table, error);
      throw;
    }
  });
}

Predicate predicate_of(ClientContext& context, const duckdb::Expression& policy, const Schema& schema) {
  duckdb::LogicalGet columns(0, {}, nullptr, {}, {});
  for (size_t i = 0; i < schema.fields.size(); ++i) columns.AddColumnId(i);
  return to_predicate(context, policy, columns, schema);
}

duckdb::unique_ptr<RestrictedPlan> restrict(ClientContext& context, Guard& guard, const ScanPlan& plan,
                                            const std::shared_ptr<const Sight>& sight) {
  const Schema& schema = plan.table()->schema;
  auto rules = std::make_shared<BoundRules>();
  auto restricted = duckdb::make_uniq<RestrictedPlan>(plan, sight, rules);
  try {
    for (const Rule& rule : sight->rules) {
      if (rule.masked) continue;
      Bound policy = bind_rule(context, rule, sight->table, schema, nullptr);
      rules->policy = !rules->policy
                          ? std::move(policy)
                          : duckdb::make_uniq<duckdb::BoundConjunctionExpression>(
                                duckdb::ExpressionType::CONJUNCTION_OR, std::move(rules->policy), std::move(policy));
    }
    rules->masks.resize(schema.fields.size());
    for (const size_t i : sight->positions) {
      const Sight::Column& column = sight->columns[i];
      if (column.mask != nullptr) {
        rules->masks[i] = bind_rule(context, *column.mask, sight->table, schema, &schema.fields[i]);
      } else if (column.is_masked) {
        rules->masks[i] =
            duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(to_duckdb(schema.fields[i].type)));
      }
    }
    if (rules->policy) restricted->plan.narrow(predicate_of(context, *rules->policy, schema));
  } catch (const std::exception& cause) {
    try {
      fail_in_rule(*sight, cause);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      guard.refuse(error.what());
    }
  }
  return restricted;
}

// The filters stay above the scan. Those on columns that the user sees as they are also rule files out.
void prune(ClientContext& context, duckdb::LogicalGet& scan, FunctionData* bind_data, Filters& filters) {
  auto& restricted = bind_data->Cast<RestrictedPlan>();
  const Sight& sight = *restricted.sight;
  for (const Bound& filter : filters) {
    bool is_plain = true;
    duckdb::ExpressionIterator::VisitExpression<duckdb::BoundColumnRefExpression>(*filter, [&](const auto& column) {
      if (column.binding.table_index != scan.table_index) return;
      const duckdb::ColumnIndex& index = scan.GetColumnIds()[column.binding.column_index];
      is_plain = is_plain && !index.IsVirtualColumn() && sight.shows_value(sight.positions[index.GetPrimaryIndex()]);
    });
    if (is_plain) called_by_duckdb([&] { restricted.plan.narrow(to_predicate(context, *filter, scan, sight.shown)); });
  }
}

struct ScanState final : duckdb::GlobalTableFunctionState {
  ScanState(ClientContext& context, const duckdb::TableFunctionInitInput& input)
      : restricted(input.bind_data->Cast<RestrictedPlan>()) {
    const Sight& sight = *restricted.sight;
    if (restricted.rules->policy) policy = over_stored(*restricted.rules->policy);
    for (const duckdb::ColumnIndex& column : input.column_indexes) {
      const duckdb::column_t id = column.GetPrimaryIndex();
      if (column.IsVirtualColumn()) {
        outputs.push_back(stored(id, sight.virtual_columns.at(id).type));
      } else if (const Bound& mask = restricted.rules->masks[sight.positions[id]]) {
        outputs.push_back(over_stored(*mask));
      } else {
        outputs.push_back(stored(sight.positions[id], to_duckdb(sight.shown.fields[id].type)));
      }
    }
    if (ids.empty()) stored(duckdb::COLUMN_IDENTIFIER_EMPTY, LogicalType::BOOLEAN);
    duckdb::TableFunctionInitInput whole_input = input_of_whole();
    hiding_files(sight, [&] { whole_state = whole.init_global(context, whole_input); });
  }

  idx_t MaxThreads() const override { return whole_state->MaxThreads(); }

  duckdb::TableFunctionInitInput input_of_whole() const { return {&restricted.plan, ids, {}, nullptr}; }

  Bound stored(duckdb::column_t id, const LogicalType& type) {
    const auto place = static_cast<size_t>(std::ranges::find(ids, id) - ids.begin());
    if (place == ids.size()) {
      ids.push_back(id);
      types.push_back(type);
    }
    return duckdb::make_uniq<duckdb::BoundReferenceExpression>(type, place);
  }

  Bound over_stored(const duckdb::Expression& rule) {
    Bound copy = rule.Copy();
    duckdb::ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(
        copy, [&](duckdb::BoundColumnRefExpression& column, Bound& place) {
          place = stored(column.binding.column_index, column.return_type);
        });
    return copy;
  }

  const RestrictedPlan& restricted;
  duckdb::TableFunction whole = scan_function();
  duckdb::vector<duckdb::column_t> ids;  // what that reads
  duckdb::vector<LogicalType> types;
  Bound policy;
  duckdb::vector<Bound> outputs;
  duckdb::unique_ptr<duckdb::GlobalTableFunctionState> whole_state;
};

struct ThreadState final : duckdb::LocalTableFunctionState {
  ThreadState(duckdb::ExecutionContext& context, const ScanState& scan)
      : policy(context.client), outputs(context.client, scan.outputs) {
    if (scan.policy) policy.AddExpression(*scan.policy);
    rows.Initialize(context.client, scan.types);
    duckdb::TableFunctionInitInput whole_input = scan.input_of_whole();
    whole_state = scan.whole.init_local(context, whole_input, scan.whole_state.get());
  }

  duckdb::ExpressionExecutor policy;
  duckdb::ExpressionExecutor outputs;
  duckdb::DataChunk rows;
  duckdb::unique_ptr<duckdb::LocalTableFunctionState> whole_state;
};

// DuckDB may run a function over a whole dictionary, or cast all the elements behind a list, and hidden values would
// still be among those.
void drop_unused_values(duckdb::DataChunk& rows) {
  for (duckdb::Vector& column : rows.data) {
    if (column.GetType().IsNested()) {
      duckdb::Vector used(column.GetType());
      duckdb::VectorOperations::Copy(column, used, rows.size(), 0, 0);
      column.Reference(used);
    }
    column.Flatten(rows.size());
  }
}

// False if the policy leaves no row.
bool apply_rules(const ScanState& scan, ThreadState& thread, duckdb::DataChunk& output) {
  try {
    if (scan.policy) {
      duckdb::SelectionVector kept(thread.rows.size());
      const idx_t count = thread.policy.SelectExpression(thread.rows, kept);
      if (count == 0) return false;
      if (count < thread.rows.size()) thread.rows.Slice(kept, count);
    }
    thread.outputs.Execute(thread.rows, output);
    if (!scan.restricted.sight->rules.empty()) drop_unused_values(output);
    return true;
  } catch (const std::exception& cause) {
    fail_in_rule(*scan.restricted.sight, cause);
  }
}

void scan(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  const auto& state = input.global_state->Cast<ScanState>();
  auto& thread = input.local_state->Cast<ThreadState>();
  duckdb::TableFunctionInput whole_input(&state.restricted.plan, thread.whole_state.get(), state.whole_state.get());
  do {
    if (context.interrupted) throw duckdb::InterruptException();
    thread.rows.Reset();
    hiding_files(*state.restricted.sight, [&] { state.whole.function(context, whole_input, thread.rows); });
  } while (thread.rows.size() > 0 && !called_by_duckdb([&] { return apply_rules(state, thread, output); }));
}

duckdb::unique_ptr<FunctionData> bind_prepared(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                               duckdb::vector<LogicalType>& types, duckdb::vector<std::string>& names) {
  return called_by_duckdb([&]() -> duckdb::unique_ptr<FunctionData> {
    Guard* guard = Guard::of(context);
    if (guard == nullptr || input.inputs[0].IsNull())
      fail(ErrorKind::kInvalid, "{} is for Lakelet's own use", kFunction);
    const ScanPlan& plan = Workspace::of(context).kept_plan(input.inputs[0].GetValue<idx_t>() ^ guard->secret());
    const std::shared_ptr<const Sight> sight = sight_of(*guard, plan.source(), plan.is_feed);
    for (const Field& field : sight->shown.fields) {
      names.push_back(field.name);
      types.push_back(to_duckdb(field.type));
    }
    return restrict(context, *guard, plan, sight);
  });
}

duckdb::TableFunction restricted_scan() {
  duckdb::TableFunction function(kFunction, {LogicalType::UBIGINT}, scan, bind_prepared);
  function.init_global = [](ClientContext& context,
                            auto& input) -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
    return duckdb::make_uniq<ScanState>(context, input);
  };
  function.init_local =
      [](duckdb::ExecutionContext& context, auto&,
         duckdb::GlobalTableFunctionState* state) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<ThreadState>(context, state->Cast<ScanState>());
  };
  function.projection_pushdown = true;
  function.pushdown_complex_filter = prune;
  function.cardinality = [](ClientContext&, const FunctionData* plan) {
    plan->Cast<RestrictedPlan>().plan.note_planned();
    return duckdb::make_uniq<duckdb::NodeStatistics>(kAssumedRows);
  };
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData> plan) {
    return plan->Cast<RestrictedPlan>().sight->virtual_columns;
  };
  function.get_bind_info = [](const duckdb::optional_ptr<FunctionData> plan) {
    auto entry = plan->Cast<RestrictedPlan>().plan.entry;
    return entry ? duckdb::BindInfo(*entry) : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
  };
  function.get_partition_data = [](ClientContext& context, duckdb::TableFunctionGetPartitionInput& input) {
    const auto& state = input.global_state->Cast<ScanState>();
    duckdb::TableFunctionGetPartitionInput whole_input(&state.restricted.plan,
                                                       input.local_state->Cast<ThreadState>().whole_state.get(),
                                                       state.whole_state.get(), input.partition_info);
    return state.whole.get_partition_data(context, whole_input);
  };
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    duckdb::InsertionOrderPreservingMap<std::string> description;
    description["Table"] = input.bind_data->Cast<RestrictedPlan>().plan.source().label;
    return description;
  };
  function.serialize = [](duckdb::Serializer& serializer, const duckdb::optional_ptr<FunctionData> plan,
                          const duckdb::TableFunction&) {
    Guard& guard = *Guard::of(plan->Cast<RestrictedPlan>().plan.workspace());
    serializer.WriteProperty<idx_t>(100, "plan", guard.keep(plan->Copy()));
  };
  function.deserialize = [](duckdb::Deserializer& deserializer, duckdb::TableFunction&) {
    return Guard::of(deserializer.Get<ClientContext&>())->kept(deserializer.ReadProperty<idx_t>(100, "plan")).Copy();
  };
  return function;
}

}  // namespace

duckdb::TableFunction bind_scan(ClientContext& context, Guard& guard, const ScanPlan& plan,
                                const std::shared_ptr<const Sight>& sight,
                                duckdb::unique_ptr<FunctionData>& bind_data) {
  guard.require_some_column(guard.identity_of(*plan.source().log));
  require_open_sources(guard, plan);
  if (!sight) {
    bind_data = plan.Copy();
    return scan_function();
  }
  bind_data = restrict(context, guard, plan, sight);
  return restricted_scan();
}

ast::Table scan_for_user(Workspace& workspace, TableSource source, const std::string& alias) {
  ast::Table restricted = restricted_scan_of(ScanPlan(workspace, source), alias);
  return restricted ? std::move(restricted) : scan_of(workspace, std::move(source), alias);
}

ast::Query without_hidden_columns(Workspace& workspace, const TableLog& log, const TableMetadata& table,
                                  ast::Query feed) {
  Guard* guard = Guard::of(workspace);
  if (guard == nullptr) return feed;
  const TableIdentity& identity = guard->identity_of(log);
  if (guard->allows(Privilege::kSelect, identity)) return feed;
  ast::Expression shown = ast::star();
  for (const Field& field : table.schema.fields) {
    if (!guard->rights().allows(Privilege::kSelect, identity, field))
      shown->Cast<duckdb::StarExpression>().exclude_list.emplace(field.name);
  }
  return ast::select(ast::list(std::move(shown)), ast::subquery(std::move(feed), "feed"));
}

ast::Table restricted_scan_of(const ScanPlan& plan, const std::string& alias) {
  Guard* guard = Guard::of(plan.workspace());
  if (guard == nullptr) return nullptr;
  require_open_sources(*guard, plan);
  if (!guard->is_restricted(guard->identity_of(*plan.source().log))) return nullptr;
  const size_t number = plan.workspace().keep_plan(plan);
  return ast::table_function(ast::call(kFunction, ast::constant(duckdb::Value::UBIGINT(number ^ guard->secret()))),
                             alias);
}

void register_restricted_scan(duckdb::ExtensionLoader& loader) { loader.RegisterFunction(restricted_scan()); }

}  // namespace lakelet::engine::access
