#include "engine/write/row_checks.h"

#include "engine/collation.h"
#include "engine/scan/scan_function.h"
#include "engine/write/change_query.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

constexpr const char* kRows = "imported";

// A map's keys are never NULL in any file.
void find_required(const std::vector<Field>& fields, bool is_map, std::vector<FieldId>& required) {
  for (const Field& field : fields) {
    if (!field.nullable && !(is_map && &field == fields.data())) required.push_back(field.id);
    find_required(field.type.children, field.type.kind == TypeKind::kMap, required);
  }
}

bool shows_no_null(const FileSlice& file, FieldId field) {
  const ColumnStatistics* column = file.base.statistics.find(field);
  return column != nullptr && column->null_count == 0;
}

}  // namespace

ast::Expression is_missing(const Schema& schema, const std::string& alias, const FieldPath& path) {
  ast::Expression value = ast::column(alias, path[0]);
  ast::Expression parents_exist;
  for (size_t depth = 1; depth < path.size(); ++depth) {
    const FieldPath parent(path.begin(), path.begin() + static_cast<ptrdiff_t>(depth));
    if (schema.find(parent)->type.kind != TypeKind::kStruct) {
      fail(ErrorKind::kUnsupported, R"(NOT NULL cannot be checked on "{}", which lies inside a list or a map)",
           join(path, "."));
    }
    parents_exist = ast::is_not_null(value->Copy());
    value = ast::field_of(std::move(value), path[depth]);
  }
  return ast::both(std::move(parents_exist), ast::is_null(std::move(value)));
}

void check_imported_rows(QueryRunner& runner, const TableSource& source, std::span<const FileSlice> files) {
  const std::shared_ptr<const TableMetadata> table = source.snapshot->metadata();
  const Schema& schema = table->schema;
  for (const Field& field : schema.fields) {
    if (!field.generated_as && !field.identity) continue;
    fail(ErrorKind::kUnsupported, R"(The table fills column "{}" itself. Copy the rows with INSERT)", field.name);
  }
  const auto any_row = [&](ast::Expression condition) {
    ast::Table rows = scan_of(runner.workspace(), source, kRows);
    return runner
        .first_row(ast::select(ast::list(ast::constant(duckdb::Value())), std::move(rows), std::move(condition)))
        .has_value();
  };
  std::vector<FieldId> required;
  find_required(schema.fields, false, required);
  for (const FieldId id : required) {
    if (std::ranges::all_of(files, [&](const FileSlice& file) { return shows_no_null(file, id); })) continue;
    const FieldPath path = schema.path_of(id);
    if (!any_row(is_missing(schema, kRows, path))) continue;
    fail(ErrorKind::kInvalid, R"(Column "{}" is NOT NULL, but the files have NULL in it)", join(path, "."));
  }
  for (const auto* checks : {&table->checks, &table->rules.invariants}) {
    for (const CheckConstraint& check : *checks) {
      refuse_default_collation(runner.context(), "a CHECK constraint", check.condition, schema);
      if (!any_row(breaks(check, schema))) continue;
      fail(ErrorKind::kInvalid, "Rows of the files violate the CHECK constraint {} ({})", check.name,
           check.condition.spark_sql);
    }
  }
}

}  // namespace lakelet::engine
