#include "engine/changes/table_changes.h"

#include "engine/access/restricted_scan.h"
#include "engine/changes/feed_query.h"
#include "engine/commands/listings.h"
#include "engine/errors.h"
#include "engine/time_travel.h"
#include "format/relocated.h"
#include "model/parse_number.h"

namespace lakelet::engine {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

constexpr const char* kFunction = "table_changes";

bool is_set(const duckdb::TableFunctionBindInput& input, const char* name) {
  const auto found = input.named_parameters.find(name);
  return found != input.named_parameters.end() && !found->second.IsNull() && found->second.GetValue<bool>();
}

std::shared_ptr<Transaction> table_of(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  Workspace& workspace = Workspace::of(context);
  const std::string name = input.inputs[0].ToString();
  input.binder->SetAlwaysRequireRebind();
  auto table = is_location(name) ? workspace.open_location(name, "") : workspace.open(named_table(context, input));
  if (access::Guard* guard = access::Guard::of(workspace)) {
    guard->require_some_column(guard->identity_of(*table->log()));
    if (is_set(input, "relocated")) guard->refuse_remotely("reading a relocated table");
  }
  const auto copy = is_set(input, "relocated") ? as_relocated(table->log()) : table->log();
  if (copy == table->log()) return table;
  return std::make_shared<Transaction>(workspace.database().services(), copy, copy->latest(), table->label(),
                                       workspace.user());
}

ast::Table bind_changes(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  return called_by_duckdb([&] {
    if (input.inputs.size() < 2 || input.inputs.size() > 3 || input.inputs[1].IsNull()) {
      fail(ErrorKind::kInvalid,
           "table_changes takes a table, the version or time of the first commit, and optionally that of the last");
    }
    const std::shared_ptr<Transaction> table = table_of(context, input);
    const FeedRange range =
        range_between(*table, feed_bound(context, *table, input.inputs[1]),
                      feed_bound(context, *table, input.inputs.size() > 2 ? input.inputs[2] : Value()));
    const bool is_net = is_set(input, "net");
    // Stored changes do not say which row each is.
    const ChangedRows rows(context, *table, range, !is_net || !pairs_by_lineage(*table->base()->metadata()));
    return ast::subquery(
        access::without_hidden_columns(Workspace::of(context), *table->log(), rows.table(), feed_query(rows, is_net)),
        kFunction);
  });
}

}  // namespace

bool is_location(std::string_view table) {
  return table.find('/') != std::string_view::npos && table.find_first_of("`\"") == std::string_view::npos;
}

FeedStart feed_bound(duckdb::ClientContext& context, const Transaction& table, const Value& value) {
  if (value.IsNull()) return {};
  const bool is_text = value.type().id() == duckdb::LogicalTypeId::VARCHAR;
  const std::string text = value.ToString();
  if (is_text || value.type().IsIntegral()) {
    if (const std::optional<int64_t> number = parse_integer(text)) return {.version = Version{*number}};
  }
  Value time;
  std::string problem;
  const bool is_time = !value.type().IsNumeric() &&
                       value.TryCastAs(context, LogicalType::TIMESTAMP_TZ, time, &problem) && !time.IsNull();
  if (!is_time) return {.version = source_as_of(context, table, false, value).snapshot->version()};
  if (!Value::IsFinite(time.GetValueUnsafe<duckdb::timestamp_tz_t>()))
    fail(ErrorKind::kInvalid, "Cannot read the changes of table {} at {}. Give a finite time", table.label(), text);
  return {.time = Timestamp(std::chrono::microseconds(time.GetValueUnsafe<int64_t>()))};
}

void register_table_changes(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction function(kFunction, {LogicalType::VARCHAR}, nullptr);
  function.varargs = LogicalType::ANY;
  function.named_parameters = {{"net", LogicalType::BOOLEAN}, {"relocated", LogicalType::BOOLEAN}};
  function.bind_replace = bind_changes;
  loader.RegisterFunction(function);
}

}  // namespace lakelet::engine
