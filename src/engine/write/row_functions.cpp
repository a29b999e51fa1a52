#include "engine/write/row_functions.h"

#include "engine/errors.h"
#include "engine/spark/meaning.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/workspace.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Value;

constexpr const char* kAssignFunction = "lakelet_assign";
constexpr const char* kIdentityFunction = "lakelet_next_identity";

void refuse_dropped_fields(const LogicalType& from, const LogicalType& to, const std::string& path) {
  const auto element_of = [](const LogicalType& type) {
    return type.id() == LogicalTypeId::ARRAY ? duckdb::ArrayType::GetChildType(type)
                                             : duckdb::ListType::GetChildType(type);
  };
  const bool from_has_elements = from.InternalType() == duckdb::PhysicalType::LIST || from.id() == LogicalTypeId::ARRAY;
  if (from_has_elements && to.InternalType() == duckdb::PhysicalType::LIST) {
    return refuse_dropped_fields(element_of(from), element_of(to), path);
  }
  if (from.id() != LogicalTypeId::STRUCT || to.id() != LogicalTypeId::STRUCT || duckdb::StructType::IsUnnamed(from))
    return;
  const auto& targets = duckdb::StructType::GetChildTypes(to);
  for (const auto& [name, type] : duckdb::StructType::GetChildTypes(from)) {
    const auto target =
        std::ranges::find_if(targets, [&](const auto& field) { return equals_ignoring_case(field.first, name); });
    if (target == targets.end()) {
      fail(ErrorKind::kInvalid,
           R"(Column "{}" has no field "{}". Add it with ALTER TABLE, or write WITH SCHEMA EVOLUTION)", path, name);
    }
    refuse_dropped_fields(type, target->second, format_text("{}.{}", path, name));
  }
}

// The arguments are the value, a NULL of the column's type, the column's name, and a NULL of its stored form.
duckdb::unique_ptr<duckdb::Expression> bind_assignment(duckdb::FunctionBindExpressionInput& input) {
  const LogicalType& type = input.children[1]->return_type;
  if (input.children[0]->return_type == input.children[3]->return_type) {
    // Equal types may differ in their collation, and a column has none.
    input.children[0]->return_type = input.children[3]->return_type;
    return std::move(input.children[0]);
  }
  const Value name = duckdb::ExpressionExecutor::EvaluateScalar(input.context, *input.children[2]);
  called_by_duckdb([&] {
    if (Workspace::of(input.context).database().dialect() == SqlDialect::kSpark)
      input.children[0] = spark::as_stored(input.context, std::move(input.children[0]), type);
    refuse_dropped_fields(input.children[0]->return_type, type, name.ToString());
  });
  return duckdb::BoundCastExpression::AddCastToType(input.context, std::move(input.children[0]), type);
}

// The arguments are constants: the column's position, its next value, and the step.
void hand_out_identities(duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& result) {
  const auto argument = [&](size_t i) { return arguments.GetValue(i, 0).GetValue<int64_t>(); };
  const auto count = static_cast<int64_t>(arguments.size());
  const int64_t earlier = Workspace::of(state.GetContext()).take_identities(static_cast<size_t>(argument(0)), count);
  const IdentityRule rule{.start = argument(1), .step = argument(2)};
  result.SetVectorType(duckdb::VectorType::FLAT_VECTOR);
  auto* values = duckdb::FlatVector::GetData<int64_t>(result);
  called_by_duckdb([&] {
    for (int64_t i = 0; i < count; ++i) values[i] = identity_after(rule, earlier + i + 1);
  });
}

}  // namespace

int64_t identity_after(const IdentityRule& rule, int64_t count) {
  // Values stay on the grid of start and step, wherever another writer left the mark.
  const Int128 travelled = rule.high_water_mark ? Int128{*rule.high_water_mark} - rule.start : 0;
  const bool has_started = rule.high_water_mark && (travelled == 0 || (travelled > 0) == (rule.step > 0));
  const Int128 used = has_started ? travelled / rule.step + 1 : 0;
  const Int128 value = rule.start + (used + count - 1) * rule.step;
  if (value != static_cast<int64_t>(value))
    fail(ErrorKind::kInvalid, "An identity column has run out of BIGINT values");
  return static_cast<int64_t>(value);
}

void register_row_functions(duckdb::ExtensionLoader& loader) {
  duckdb::ScalarFunction assign(kAssignFunction,
                                {LogicalType::ANY, LogicalType::ANY, LogicalType::VARCHAR, LogicalType::ANY},
                                LogicalType::BOOLEAN, nullptr);
  assign.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  assign.SetBindExpressionCallback(bind_assignment);
  loader.RegisterFunction(assign);

  duckdb::ScalarFunction identity(kIdentityFunction, {LogicalType::BIGINT, LogicalType::BIGINT, LogicalType::BIGINT},
                                  LogicalType::BIGINT, hand_out_identities);
  identity.SetVolatile();
  loader.RegisterFunction(identity);
}

ast::Expression assigned_to(const Field& field, ast::Expression value) {
  const LogicalType type = to_duckdb(field.type);
  if (value->GetExpressionClass() == duckdb::ExpressionClass::PARAMETER) return ast::cast(std::move(value), type);
  return ast::call(kAssignFunction, std::move(value), ast::constant(Value(type)), ast::constant(Value(field.name)),
                   ast::constant(Value(stored_form(field.type))));
}

ast::Expression stored_in(const Field& field, ast::Expression value) {
  value = assigned_to(field, std::move(value));
  return has_stored_form(field.type) ? ast::cast(std::move(value), stored_form(field.type)) : std::move(value);
}

ast::Expression next_identity(size_t column, const IdentityRule& rule) {
  return ast::call(kIdentityFunction, ast::constant(Value::BIGINT(static_cast<int64_t>(column))),
                   ast::constant(Value::BIGINT(identity_after(rule, 1))), ast::constant(Value::BIGINT(rule.step)));
}

}  // namespace lakelet::engine
