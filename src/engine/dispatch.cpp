#include "engine/dispatch.h"

#include "engine/access/describe.h"
#include "engine/access/gate.h"
#include "engine/catalog/early_lookups.h"
#include "engine/commands/attach.h"
#include "engine/commands/commands.h"
#include "engine/commands/convert.h"
#include "engine/commands/listings.h"
#include "engine/dialect/dialects.h"
#include "engine/errors.h"
#include "engine/index/commands.h"
#include "engine/names.h"
#include "engine/read_only.h"
#include "engine/settings.h"
#include "engine/views/drop.h"
#include "engine/write/row_statements.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::CatalogType;
using duckdb::StatementType;

template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

// Lends the copies to DuckDB's file system while a write runs. Inside BEGIN nothing is run again.
class PipesLent {
 public:
  PipesLent(Workspace& workspace, PipeCopies& pipes) : workspace_(workspace) {
    if (!workspace.is_explicit()) workspace.pipe_copies = &pipes;
  }
  PipesLent(const PipesLent&) = delete;
  PipesLent& operator=(const PipesLent&) = delete;
  ~PipesLent() { workspace_.pipe_copies = nullptr; }

 private:
  Workspace& workspace_;
};

// Evolution goes by names, so the setting leaves an INSERT by position as it is.
dialect::Passthrough with_settings(QueryRunner& runner, const duckdb::SQLStatement& statement,
                                   const dialect::Passthrough& forms) {
  duckdb::Value merges;
  runner.context().TryGetCurrentSetting(kMergeSchemaSetting, merges);
  const auto* insert =
      statement.type == StatementType::INSERT_STATEMENT ? &statement.Cast<duckdb::InsertStatement>() : nullptr;
  const bool has_names = insert == nullptr || !insert->columns.empty() ||
                         insert->column_order == duckdb::InsertColumnOrder::INSERT_BY_NAME;
  return {.overwrite = forms.overwrite,
          .merge_schema = forms.merge_schema || (has_names && !merges.IsNull() && merges.GetValue<bool>()),
          .truncate = forms.truncate,
          .partition = forms.partition,
          .replace_where = forms.replace_where};
}

// COMMENT ON COLUMN does not say where the table's name ends and the column's starts.
std::vector<dialect::AlterTable> readings_of(const dialect::AlterTable& alter) {
  if (!alter.table.name.empty()) return {alter};
  const auto& comment = std::get<dialect::SetComment>(alter.alterations.at(0));
  const FieldPath& parts = comment.path;
  std::vector<dialect::AlterTable> readings;
  for (size_t length = 1; length <= 3 && length < parts.size(); ++length) {
    dialect::AlterTable& reading = readings.emplace_back(alter);
    reading.table = {.catalog = length == 3 ? parts[0] : "",
                     .space = length > 1 ? parts[length - 2] : "",
                     .name = parts[length - 1]};
    reading.alterations = {dialect::SetComment{.path = {parts.begin() + static_cast<ptrdiff_t>(length), parts.end()},
                                               .comment = comment.comment}};
  }
  if (readings.empty()) fail(ErrorKind::kInvalid, "COMMENT ON COLUMN needs the table's name too, as in orders.id");
  return readings;
}

}  // namespace

void refuse_in_failed_transaction() {
  fail(ErrorKind::kInvalid, "The transaction is aborted, since a statement in it failed. End it with ROLLBACK");
}

std::optional<TableName> Dispatcher::existing(const dialect::QualifiedName& name) {
  std::optional<TableName> resolved;
  runner_.with_binder([&](duckdb::Binder&) { resolved = resolve_name(runner_.context(), name); });
  return resolved;
}

std::optional<TableName> Dispatcher::fresh(const dialect::QualifiedName& name) {
  std::optional<TableName> resolved;
  runner_.with_binder([&](duckdb::Binder&) { resolved = resolve_new_name(runner_.context(), name); });
  return resolved;
}

TableName Dispatcher::in_lake(const dialect::QualifiedName& name) {
  if (std::optional<TableName> resolved = existing(name)) return *resolved;
  fail(ErrorKind::kInvalid, "{} is not in the lake, and this statement is for the lake's tables",
       name.name.empty() ? name.space : name.name);
}

Dispatcher::Result Dispatcher::run(std::string_view text, bool only_control, PipeCopies& pipes) {
  const dialect::Statement statement = dialect::parse(text, runner_.workspace().database().dialect());
  const auto* passthrough = std::get_if<dialect::Passthrough>(&statement.form);
  access::Guard* guard = access::Guard::of(runner_.workspace());
  if (guard != nullptr) access::admit(*guard, statement);
  auto parsed = passthrough != nullptr ? runner_.parse(passthrough->sql) : nullptr;
  // A listing changes nothing, so it is simply run.
  const bool is_listing = std::holds_alternative<dialect::Show>(statement.form) ||
                          std::holds_alternative<dialect::ShowNames>(statement.form);
  if (guard != nullptr && guard->only_describes() && !is_listing)
    return {.outcome = access::describe(runner_, parsed.get())};
  if (parsed && parsed->type == StatementType::TRANSACTION_STATEMENT) return {.control = std::move(parsed)};
  if (only_control) refuse_in_failed_transaction();
  if (passthrough == nullptr) return {.outcome = run_form(statement, text, pipes)};
  if (parsed && parsed->type == StatementType::DROP_STATEMENT)
    views::check_drop(runner_, text, *parsed->Cast<duckdb::DropStatement>().info);
  return {.outcome = parsed ? run_parsed(std::move(parsed), *passthrough, pipes) : Outcome{}};
}

Outcome Dispatcher::run_form(const dialect::Statement& statement, std::string_view text, PipeCopies& pipes) {
  const SqlDialect sql_dialect = runner_.workspace().database().dialect();
  const auto in_duckdb = [&] { return run_in_duckdb(runner_.parse(dialect::respell(text, sql_dialect))); };
  std::optional<Explain> explain;
  if (statement.explain != dialect::Statement::Explain::kNo) explain.emplace();
  if (statement.explain == dialect::Statement::Explain::kAnalyze)
    explain = {.type = duckdb::ExplainType::EXPLAIN_ANALYZE};
  return std::visit(
      Overloaded{
          [&](const dialect::Passthrough&) { return in_duckdb(); },
          [&](const dialect::CreateTable& create) {
            const std::optional<TableName> name = fresh(create.table);
            if (name) refuse_if_read_only(runner_.workspace().database(), "CREATE TABLE");
            const PipesLent lent(runner_.workspace(), pipes);
            return name ? create_table(runner_, *name, create, explain) : in_duckdb();
          },
          [&](const dialect::CreateView& create) {
            const std::optional<TableName> name = fresh(create.view);
            if (access::Guard* guard = name ? access::Guard::of(runner_.workspace()) : nullptr)
              access::admit_create_view(*guard, runner_.workspace(), *name, create);
            return name ? create_view(runner_, *name, create) : in_duckdb();
          },
          [&](const dialect::AlterTable& alter) { return run_alter(alter); },
          [&](const dialect::Restore& restore) { return restore_table(runner_, in_lake(restore.table), restore); },
          [&](const dialect::Optimize& optimize) { return optimize_table(runner_, in_lake(optimize.table), optimize); },
          [&](const dialect::Vacuum& vacuum) {
            if (!vacuum.dry_run) refuse_if_read_only(runner_.workspace().database(), "VACUUM");
            return vacuum_table(runner_, in_lake(vacuum.table), vacuum);
          },
          [&](const dialect::Show& show) { return show_table(runner_, in_lake(show.table), show); },
          [&](const dialect::ShowNames& show) {
            const std::optional<TableName> within = fresh(show.in);
            return within ? show_names(runner_, *within, show) : in_duckdb();
          },
          [&](const dialect::Call& call) {
            refuse_call_if_read_only(runner_.workspace().database(), call);
            return call_procedure(runner_, call);
          },
          [&](const dialect::Convert& convert) { return convert_folder(runner_, convert); },
          [&](const dialect::Undrop& undrop) {
            const std::optional<TableName> name = fresh(undrop.table);
            return undrop_table(runner_, name ? *name : in_lake(undrop.table));
          },
      },
      statement.form);
}

Outcome Dispatcher::run_alter(dialect::AlterTable alter) {
  const std::vector<dialect::AlterTable> readings = readings_of(alter);
  const auto exists = [&](const dialect::AlterTable& reading) {
    const std::optional<TableName> name = existing(reading.table);
    return !name || format_of_location_schema(name->space) || runner_.workspace().find(*name);
  };
  const auto found = std::ranges::find_if(readings, exists);
  alter = found != readings.end() ? *found : readings.back();
  const std::optional<TableName> name = existing(alter.table);
  if (!name) return run_in_duckdb(runner_.parse(alter.as_written));
  refuse_if_read_only(runner_.workspace().database(), "ALTER TABLE");
  if (found == readings.end() && alter.if_exists) return done("ALTER TABLE", name->to_string(), "it does not exist");

  const auto* rename =
      alter.alterations.size() == 1 ? std::get_if<dialect::RenameTable>(alter.alterations.data()) : nullptr;
  access::Guard* guard = access::Guard::of(runner_.workspace());
  if (guard != nullptr) access::admit_alter(*guard, runner_.workspace(), *name, alter);
  if (rename == nullptr) return alter_table(runner_, *name, alter);
  const bool stays = rename->to.catalog.empty() && rename->to.space.empty();
  const TableName to = stays ? TableName{name->space, rename->to.name, name->catalog} : in_lake(rename->to);
  if (guard != nullptr) access::admit_rename(*guard, *name, to);
  return rename_relation(runner_, *name, to, alter.is_view);
}

Outcome Dispatcher::run_parsed(duckdb::unique_ptr<duckdb::SQLStatement> statement, const dialect::Passthrough& forms,
                               PipeCopies& pipes) {
  if (auto outcome = run_prepared(*statement, forms, pipes)) return std::move(*outcome);
  if (auto outcome = run_catalog_change(*statement, forms)) return std::move(*outcome);

  std::optional<Explain> explain;
  duckdb::SQLStatement* subject = statement.get();
  if (statement->type == StatementType::EXPLAIN_STATEMENT) {
    auto& explained = statement->Cast<duckdb::ExplainStatement>();
    explain = {.type = explained.explain_type, .format = explained.explain_format};
    subject = explained.stmt.get();
    subject->named_param_map = statement->named_param_map;
  }
  const std::optional<dialect::QualifiedName> written = written_name(*subject);
  if (written) {
    EarlyLookups lookups(runner_, *subject, written);
    if (const std::optional<TableName> name = existing(*written)) {
      const PipesLent lent(runner_.workspace(), pipes);
      return change_rows(runner_, *name, *subject, with_settings(runner_, *subject, forms), explain);
    }
    if (forms.overwrite || forms.merge_schema || forms.replace_where || !forms.partition.empty()) in_lake(*written);
  }
  return run_in_duckdb(std::move(statement));
}

std::optional<Outcome> Dispatcher::run_catalog_change(duckdb::SQLStatement& statement,
                                                      const dialect::Passthrough& forms) {
  if (access::Guard* guard = access::Guard::of(runner_.workspace()))
    access::admit_catalog_change(*guard, runner_, statement);
  if (statement.type == StatementType::CREATE_STATEMENT) {
    const duckdb::CreateInfo& create = *statement.Cast<duckdb::CreateStatement>().info;
    if (create.type == CatalogType::INDEX_ENTRY) {
      const auto& index = create.Cast<duckdb::CreateIndexInfo>();
      const auto table = existing({.catalog = index.catalog, .space = index.schema, .name = index.table});
      return table ? std::optional(create_index(runner_, *table, index)) : std::nullopt;
    }
    const auto within = create.type == CatalogType::SCHEMA_ENTRY ? fresh({.catalog = create.catalog}) : std::nullopt;
    if (!within) return std::nullopt;
    return create_namespace(runner_, *within, create.Cast<duckdb::CreateSchemaInfo>());
  }
  if (statement.type == StatementType::ATTACH_STATEMENT)
    return attach(runner_, *statement.Cast<duckdb::AttachStatement>().info);
  if (statement.type == StatementType::DETACH_STATEMENT)
    return detach(runner_, statement.Cast<duckdb::DetachStatement>());
  if (statement.type != StatementType::DROP_STATEMENT) return std::nullopt;
  const duckdb::DropInfo& drop = *statement.Cast<duckdb::DropStatement>().info;
  if (const auto within = drop.type == CatalogType::SCHEMA_ENTRY ? fresh({.catalog = drop.catalog}) : std::nullopt)
    return drop_namespace(runner_, *within, drop);
  if (drop.type == CatalogType::INDEX_ENTRY) return drop_index(runner_, drop);
  if (drop.type != CatalogType::TABLE_ENTRY && drop.type != CatalogType::VIEW_ENTRY) return std::nullopt;
  const std::optional<TableName> name = existing({.catalog = drop.catalog, .space = drop.schema, .name = drop.name});
  return name ? std::optional(drop_relation(runner_, *name, drop, forms.purge)) : std::nullopt;
}

// DuckDB would plan a prepared change itself, so those of the lake's tables are kept here.
std::optional<Outcome> Dispatcher::run_prepared(duckdb::SQLStatement& statement, const dialect::Passthrough& forms,
                                                PipeCopies& pipes) {
  if (statement.type == StatementType::PREPARE_STATEMENT) {
    auto& prepare = statement.Cast<duckdb::PrepareStatement>();
    prepared_.erase(to_lower(prepare.name));
    const std::optional<dialect::QualifiedName> written = written_name(*prepare.statement);
    if (!written || !existing(*written)) return std::nullopt;
    prepared_[to_lower(prepare.name)] = {.statement = std::move(prepare.statement), .forms = forms};
    return Outcome{};
  }
  if (statement.type == StatementType::DROP_STATEMENT) {
    const duckdb::DropInfo& drop = *statement.Cast<duckdb::DropStatement>().info;
    if (drop.type == CatalogType::PREPARED_STATEMENT) prepared_.erase(to_lower(drop.name));
  }
  if (statement.type != StatementType::EXECUTE_STATEMENT) return std::nullopt;
  auto& execute = statement.Cast<duckdb::ExecuteStatement>();
  const auto prepared = prepared_.find(to_lower(execute.name));
  if (prepared == prepared_.end()) return std::nullopt;
  ParameterValues values;
  for (auto& [name, expression] : execute.named_values) {
    values.emplace(name, duckdb::BoundParameterData(
                             runner_.first_row(ast::select(ast::list(std::move(expression)), nullptr)).value().at(0)));
  }
  runner_.set_parameters(std::move(values));
  return run_parsed(prepared->second.statement->Copy(), prepared->second.forms, pipes);
}

Outcome Dispatcher::run_in_duckdb(duckdb::unique_ptr<duckdb::SQLStatement> statement) {
  if (access::Guard* guard = access::Guard::of(runner_.workspace())) access::admit_to_duckdb(*guard, *statement);
  refuse_export_into_lake(runner_.workspace().database(), *statement);
  EarlyLookups lookups(runner_, *statement);
  auto result = lookups.run(std::move(statement));
  if (result->properties.return_type == duckdb::StatementReturnType::QUERY_RESULT) return {.rows = std::move(result)};
  if (result->properties.return_type == duckdb::StatementReturnType::NOTHING) return {};
  const auto count = result->Fetch();
  const bool has_count = count && count->size() == 1 && count->ColumnCount() == 1;
  return done(duckdb::StatementTypeToString(result->statement_type), "",
              has_count ? count->GetValue(0, 0).ToString() + " rows" : "");
}

}  // namespace lakelet::engine
