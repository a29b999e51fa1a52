#include "engine/write/application.h"

#include "engine/commands/listings.h"
#include "engine/commands/procedures/arguments.h"
#include "engine/errors.h"
#include "engine/write/save.h"
#include "table/positions.h"

namespace lakelet::engine {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

constexpr const char* kIdSetting = "application_id";
constexpr const char* kVersionSetting = "application_version";
constexpr const char* kStateKey = "lakelet_application";

struct ScopedVersion final : duckdb::ClientContextState {
  std::optional<ApplicationVersion> version;
};

std::optional<ApplicationVersion> version_of(duckdb::ClientContext& context) {
  if (const auto scoped = context.registered_state->Get<ScopedVersion>(kStateKey)) return scoped->version;
  Value id;
  Value version;
  context.TryGetCurrentSetting(kIdSetting, id);
  context.TryGetCurrentSetting(kVersionSetting, version);
  if (id.IsNull() && version.IsNull()) return std::nullopt;
  if (id.IsNull() || version.IsNull())
    fail(ErrorKind::kInvalid, "Only one of {} and {} is set. SET both, or RESET both", kIdSetting, kVersionSetting);
  return ApplicationVersion{.id = id.ToString(), .version = version.GetValue<int64_t>()};
}

ast::Table bind_positions(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  return called_by_duckdb([&] {
    const std::shared_ptr<Transaction> table = Workspace::of(context).open(listed_table(context, input));
    Listing listing({{"application", LogicalType::VARCHAR},
                     {"version", LogicalType::BIGINT},
                     {"is_restored", LogicalType::BOOLEAN}});
    RestoreWatch watch(*table);
    for (const auto& [id, position] : table->view()->application_positions()) {
      if (RestoreWatch::is_mark(id) || (input.inputs.size() > 1 && input.inputs[1].ToString() != id)) continue;
      const std::optional<bool> is_restored = watch.is_restored(id);
      listing.add({Value(id), Value::BIGINT(position), is_restored ? Value::BOOLEAN(*is_restored) : Value()});
    }
    return std::move(listing).as_table(input.table_function.name);
  });
}

std::string shown(std::optional<int64_t> position) { return position ? std::to_string(*position) : "none"; }

}  // namespace

void register_application_settings(duckdb::DBConfig& config) {
  config.AddExtensionOption(kIdSetting, "With application_version, makes each write happen once", LogicalType::VARCHAR,
                            Value(LogicalType::VARCHAR));
  config.AddExtensionOption(kVersionSetting, "A table that has had this version of the application is not written",
                            LogicalType::BIGINT, Value(LogicalType::BIGINT));
}

void register_position_functions(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunctionSet functions("lake_positions");
  for (const size_t count : {1, 2}) {
    duckdb::TableFunction function(duckdb::vector<LogicalType>(count, LogicalType::VARCHAR), nullptr);
    function.bind_replace = bind_positions;
    functions.AddFunction(function);
  }
  loader.RegisterFunction(functions);
}

Outcome call_set_position(QueryRunner& runner, const dialect::Call& call) {
  using enum ProcedureParameter::Kind;
  using enum ProcedureParameter::Use;
  constexpr ProcedureParameter kParameters[] = {{"table", kText, kRequired},
                                                {"application", kText, kRequired},
                                                {"version", kInteger, kRequired},
                                                {"expected", kInteger}};
  const Arguments arguments(runner, call, kParameters);
  const auto table = runner.workspace().open(table_to_save(runner, arguments.text("table").value()));
  const std::string id = arguments.text("application").value();
  const std::optional<int64_t> stored = table->view()->application_position(id);
  if (call.arguments.size() == std::size(kParameters) && stored != arguments.integer("expected")) {
    fail(ErrorKind::kConflict, "Table {} has application '{}' at version {}, where {} was expected", table->label(), id,
         shown(stored), shown(arguments.integer("expected")));
  }
  runner.workspace().begin_writing(table);
  RestoreWatch(*table).set_position(id, arguments.integer("version").value());
  return done("CALL set_position", table->label());
}

ApplicationScope::ApplicationScope(duckdb::ClientContext& context, std::optional<ApplicationVersion> version)
    : context_(context) {
  context.registered_state->GetOrCreate<ScopedVersion>(kStateKey)->version = std::move(version);
}

ApplicationScope::~ApplicationScope() { context_.registered_state->Remove(kStateKey); }

ApplicationWrite::ApplicationWrite(duckdb::ClientContext& context, Transaction& table, Operation operation)
    : table_(table), operation_(operation) {
  using enum Operation;
  constexpr Operation kWrites[] = {kCreate, kReplace, kAppend, kOverwrite, kUpdate, kDelete, kTruncate, kMerge};
  if (std::ranges::count(kWrites, operation) > 0) version_ = version_of(context);
}

// By the stored version, so that all the statements of a transaction share one.
std::optional<Outcome> ApplicationWrite::as_repeat(const std::string& action) const {
  if (!version_ || !table_.base()) return std::nullopt;
  const std::optional<int64_t> stored = table_.base()->application_position(version_->id);
  if (!stored || *stored < version_->version) return std::nullopt;
  const std::string detail = format_text("skipped, since application '{}' is at version {}", version_->id, *stored);
  return Outcome{.effect = Effect{.action = action, .table = table_.label(), .detail = detail, .is_repeat = true}};
}

// A definition alone leaves the version to the write that follows it.
void ApplicationWrite::record(const RowCounts& rows) const {
  const bool only_defines =
      (operation_ == Operation::kCreate || operation_ == Operation::kReplace) && rows.inserted == 0;
  if (version_ && !only_defines) table_.set_application_position(version_->id, version_->version);
}

}  // namespace lakelet::engine
