#include "engine/json_lines/writing.h"

#include "engine/connection.h"
#include "engine/json_lines/decoder.h"
#include "engine/write/row_statements.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

void fill_in(duckdb::InsertStatement& insert, const Schema& schema, DecodedLines& lines, bool is_upsert) {
  const size_t width = schema.fields.size();
  duckdb::vector<std::string> names;
  for (size_t i = 0; i < 2 * width; ++i) names.push_back('c' + std::to_string(i));
  const bool are_all_empty = std::ranges::count(lines.given, 0) == std::ssize(lines.given);

  ast::Expressions values;
  for (size_t i = 0; i < width; ++i) {
    const Field& field = schema.fields[i];
    if (lines.given[i] == 0 && (is_filled_by_table(field) || (!is_upsert && !are_all_empty))) continue;
    ast::Expression value = ast::column(names[i]);
    if (lines.given[i] < lines.rows->Count()) {
      if (field.generated_as)
        fail(ErrorKind::kInvalid, R"(Only some lines give generated column "{}". Leave it out of all.)", field.name);
      if (field.write_default || field.identity)
        value = ast::choose(ast::column(names[width + i]), std::move(value), default_of(schema, i));
    }
    insert.columns.push_back(field.name);
    values.push_back(std::move(value));
  }
  insert.select_statement = ast::statement(ast::select(std::move(values), ast::rows_of(*lines.rows, names, "lines")));
  if (is_upsert) {
    insert.on_conflict_info = duckdb::make_uniq<duckdb::OnConflictInfo>();
    insert.on_conflict_info->action_type = duckdb::OnConflictAction::REPLACE;
  }
}

}  // namespace

Effect write_json_lines(Session& session, const TableName& table, const std::string& user,
                        const std::function<void(Transaction&, const WriteJsonLines&)>& body) {
  const auto command = [&](QueryRunner& runner) {
    Workspace& workspace = runner.workspace();
    if (format_of_location_schema(table.space))
      fail(ErrorKind::kNotFound, "There is no namespace {}. Name a table of the catalog.", table.space);
    workspace.set_user(user);
    const std::shared_ptr<Transaction> transaction = workspace.open(table);
    workspace.begin_writing(transaction);
    Outcome outcome = done("INSERT", transaction->label());
    body(*transaction, [&](std::span<JsonLines* const> parts, bool is_upsert) {
      const std::shared_ptr<const TableMetadata> metadata = transaction->view()->metadata();
      DecodedLines lines;
      runner.with_binder([&](duckdb::Binder&) { lines = decode_lines(runner.context(), metadata->schema, parts); });
      if (lines.rows->Count() == 0) return;
      duckdb::InsertStatement insert;
      insert.table = table.name;
      fill_in(insert, metadata->schema, lines, is_upsert);
      outcome = change_rows(runner, table, insert, {}, std::nullopt);
    });
    return outcome;
  };
  return session.connection().execute(command).effect().value();
}

}  // namespace lakelet::engine
