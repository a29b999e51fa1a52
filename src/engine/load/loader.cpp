#include "engine/load/loader.h"

#include <duckdb/parser/parsed_data/create_table_info.hpp>

#include "codec/text/names.h"
#include "engine/load/scan.h"
#include "engine/read_only.h"
#include "engine/types.h"
#include "engine/write/assignments.h"
#include "engine/write/save.h"
#include "model/text.h"
#include "model/wording.h"
#include "storage/location.h"

namespace lakelet::engine::load {
namespace {

// A load reads the start of each file twice, so it needs copies of pipes even where it will not be run again.
class PipesLent {
 public:
  PipesLent(Workspace& workspace, PipeCopies& pipes) : workspace_(workspace), before_(workspace.pipe_copies) {
    if (before_ == nullptr) workspace.pipe_copies = &pipes;
  }
  PipesLent(const PipesLent&) = delete;
  PipesLent& operator=(const PipesLent&) = delete;
  ~PipesLent() { workspace_.pipe_copies = before_; }

 private:
  Workspace& workspace_;
  PipeCopies* before_;
};

std::vector<Field> listed_columns(const Schema& table, const std::vector<std::string>& names) {
  std::vector<Field> columns;
  for (const std::string& name : names) {
    const Field& field = table.fields[column_position(table, name)];
    if (std::ranges::count(columns, field.name, &Field::name) > 0)
      fail(ErrorKind::kInvalid, R"(Column "{}" is named more than once. Name it once)", name);
    columns.push_back(field);
  }
  for (const Field& field : table.fields) {
    if (names.empty() && !is_filled_by_table(field)) columns.push_back(field);
  }
  return columns;
}

void refuse_to_overwrite_input(const Settings& settings, const std::vector<InputFile>& files) {
  if (settings.rejects.empty()) return;
  const std::string rejects = resolve_links(normalize_location(settings.rejects));
  for (const InputFile& file : files) {
    if (resolve_links(normalize_location(file.path)) != rejects) continue;
    fail(ErrorKind::kInvalid, "{} is among the files to load. Give {} another", file.label, settings.option("rejects"));
  }
}

// With the columns named as the table names them.
WriteOptions options_for(const Plan& plan, WriteOptions options, const Settings& settings) {
  std::vector<std::string> names;
  for (const PlannedColumn& column : plan.columns) names.push_back(column.field.name);
  for (std::vector<std::string>* given : {&options.key, &options.partition_by}) {
    for (std::string& name : *given) {
      if (const std::optional<size_t> place = text::find_name(names, name)) name = names[*place];
    }
  }
  options.merge_schema = settings.extra_columns == ExtraColumns::kAdd;
  return options;
}

Effect stage(QueryRunner& runner, const std::string& name) {
  auto table = duckdb::make_uniq<duckdb::CreateTableInfo>(TEMP_CATALOG, DEFAULT_SCHEMA, name);
  table->temporary = true;
  table->query = runner.parse_query(LentScan::query());
  duckdb::unique_ptr<duckdb::SQLStatement> create = duckdb::make_uniq<duckdb::CreateStatement>();
  create->Cast<duckdb::CreateStatement>().info = std::move(table);
  return {.rows_inserted = runner.run(std::move(create))->Fetch()->GetValue(0, 0).GetValue<int64_t>()};
}

Effect write(QueryRunner& runner, const TableName& name, const WriteOptions& options, const Route& route) {
  if (!route.temporary_table.empty()) return stage(runner, route.temporary_table);
  if (!route.only_checks) return save(runner, name, LentScan::query(), options).effect.value();
  const auto count = runner.run(runner.parse_query({.text = "SELECT count(*) " + LentScan::query().text}));
  return {.rows_inserted = count->Fetch()->GetValue(0, 0).GetValue<int64_t>()};
}

// DuckDB's reader takes the columns of CSV and Parquet by position.
void refuse_other_order(const Plan& plan, const std::vector<Field>& listed) {
  for (const Input& input : plan.inputs) {
    for (size_t i = 0; i < std::min(input.own_columns(), listed.size()) && !input.is_json(); ++i) {
      if (!input.targets[i] || plan.columns[*input.targets[i]].field.name == listed[i].name) continue;
      fail(ErrorKind::kInvalid, R"(Cannot load {}: it has column "{}" where the table has "{}")", input.file.label,
           input.names[i], listed[i].name);
    }
  }
}

void add_up(Effect& total, const Effect& part) {
  total.table = part.table;
  total.detail = part.detail;
  total.is_repeat = part.is_repeat;
  total.rows_inserted += part.rows_inserted;
  total.rows_updated += part.rows_updated;
  total.rows_deleted += part.rows_deleted;
}

}  // namespace

bool Loader::has_guessed_wrong() { return has_wrong_guess_ && std::exchange(may_guess_, false); }

Outcome Loader::run(QueryRunner& runner, const TableName& name) {
  const Settings& settings = request_.settings;
  const Route& route = request_.route;
  Workspace& workspace = runner.workspace();
  Effect effect{.action = settings.text.is_copy ? "COPY" : "LOAD", .table = name.to_string()};
  refuse_if_read_only(workspace.database(), effect.action);
  const PipesLent lent(workspace, pipes_);
  Notes notes;
  size_t hidden = 0;
  // Standard input may take long, and the table's snapshot should be fresh.
  std::vector<InputFile> found = files_.find(runner, request_.files, hidden);
  if (hidden > 0) notes.add("left out " + counted(hidden, "hidden file"));
  refuse_to_overwrite_input(settings, found);
  result_ = {.files = static_cast<int64_t>(found.size())};

  const bool exists = settings.text.is_copy || table_exists(workspace, name);
  const std::shared_ptr<const TableMetadata> table = exists ? workspace.open(name)->view()->metadata() : nullptr;
  std::vector<Field> listed = table ? listed_columns(table->schema, request_.columns) : std::vector<Field>{};
  std::erase_if(listed, [&](const Field& field) { return std::ranges::count(route.own_columns, field.name) > 0; });
  // Inside BEGIN a failure ends the transaction, so there is no second try.
  const PlanRequest wanted{.table = table ? &table->schema : nullptr,
                           .listed = std::move(listed),
                           .has_column_list = !request_.columns.empty() || !route.own_columns.empty(),
                           .may_guess = may_guess_ && !workspace.is_explicit() && !route.is_pipeline,
                           .upserts = request_.write.mode == SaveMode::kUpsert,
                           .is_one_group = !route.temporary_table.empty()};
  const std::string first_file = found.front().label;
  Plan plan =
      plan_load(runner, look_at(runner, files_, std::move(found), settings, wanted.listed), settings, wanted, notes);
  if (is_audit_) refuse_other_order(plan, wanted.listed);
  WriteOptions options = options_for(plan, request_.write, settings);
  // So that a row without its key is a bad row, with a line.
  for (PlannedColumn& column : plan.columns)
    column.field.nullable &= exists || std::ranges::count(options.key, column.field.name) == 0;
  if (table && table->primary_key.empty() && !options.key.empty() && options.mode != SaveMode::kUpsert &&
      !route.is_pipeline)
    notes.add("the table has no primary key, so only an upsert minds the key");
  if (plan.groups.empty() && (!route.is_pipeline || wanted.is_one_group) &&
      (!exists || options.mode == SaveMode::kOverwrite)) {
    fail(ErrorKind::kInvalid, "Cannot load {}: it is empty, so there is nothing to {} table {} with. Check its export",
         first_file, exists ? "overwrite" : "create", effect.table);
  }

  Rejects rejects(runner.context(), settings, route.on_reject, is_audit_);
  for (const Group& group : plan.groups) {
    // Each write must see the files of the one before, as the next statement of a transaction would.
    workspace.start_statement();
    const GroupScan scan{runner.context(), settings, plan, group, rejects, notes, has_wrong_guess_};
    const LentScan rows(scan);
    add_up(effect, write(runner, name, options, route));
    if (options.mode == SaveMode::kOverwrite) options.mode = SaveMode::kAppend;
  }
  if (!effect.is_repeat) rejects.finish();

  result_.rows_rejected = rejects.count();
  result_.notes = notes.lines();
  if (rejects.count() > 0) {
    effect.detail = format_text("{} rejected{}", counted(rejects.count(), "row"),
                                settings.rejects.empty() ? "" : " to " + settings.rejects);
  }
  result_.created_table = !exists && !plan.groups.empty() && !wanted.is_one_group && !route.only_checks;
  if (result_.created_table) {
    for (const Field& field : workspace.open(name)->view()->metadata()->schema.fields) {
      const duckdb::LogicalType type = to_duckdb(field.type);
      result_.columns.push_back({.name = field.name, .type = type.ToString(), .is_numeric = type.IsNumeric()});
    }
  }
  return {.effect = std::move(effect)};
}

Outcome Loader::audit(QueryRunner& runner, const TableName& name, std::string_view cause,
                      const std::function<Outcome()>& write) {
  const PipesLent lent(runner.workspace(), pipes_);
  is_audit_ = request_.route.only_checks = true;
  int64_t good_rows = 0;
  try {
    good_rows = run(runner, name).effect->rows_inserted;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    fail(error.kind(), "{}. First leave out {}: it needs DuckDB's own reader, which would misread the file",
         error.what(), cause);
  }
  Outcome outcome = write();
  if (outcome.effect && !outcome.effect->is_repeat && outcome.effect->rows_inserted != good_rows) {
    outcome.effect->warnings.push_back(
        format_text("{} needs DuckDB's own reader, which loaded {} of the rows. Lakelet's would load {}", cause,
                    outcome.effect->rows_inserted, good_rows));
  }
  return outcome;
}

LoadResult load_files(Connection& connection, std::string_view table, const std::vector<std::string>& files,
                      const LoadOptions& options, const Route& route) {
  if (files.empty()) fail(ErrorKind::kInvalid, "There is nothing to load into {}. Name a file", table);
  LoadRequest request{
      .files = files, .settings = parse_settings(options.settings, false), .write = options.write, .route = route};
  request.settings.text.is_pipeline = route.is_pipeline;
  if (options.write.merge_schema) request.settings.extra_columns = ExtraColumns::kAdd;
  Loader loader(std::move(request));
  while (true) {
    try {
      const Result result =
          connection.execute([&](QueryRunner& runner) { return loader.run(runner, table_to_save(runner, table)); });
      loader.result().effect = result.effect().value();
      return std::move(loader.result());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled || !loader.has_guessed_wrong()) throw;
    }
  }
}

TablePlace place_of(Connection& connection, std::string_view table) {
  TablePlace place;
  connection.execute([&](QueryRunner& runner) {
    const std::shared_ptr<Transaction> opened = runner.workspace().open(table_to_save(runner, table));
    place = {.location = opened->log()->location()};
    for (const auto& [id, position] : opened->view()->application_positions()) place.positions.push_back(position);
    return Outcome{};
  });
  return place;
}

Services services_of(Connection& connection) {
  Services services;
  connection.execute([&](QueryRunner& runner) {
    services = runner.workspace().database().services();
    return Outcome{};
  });
  return services;
}

void check_settings(const std::map<std::string, std::string>& settings) { parse_settings(settings, false); }

bool has_known_ending(std::string_view path) { return file_type_of(path).has_value(); }

}  // namespace lakelet::engine::load
