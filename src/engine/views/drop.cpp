#include "engine/views/drop.h"

#include "engine/dialect/cursor.h"
#include "engine/names.h"
#include "engine/views/definition.h"
#include "model/error.h"

namespace lakelet::engine::views {

void check_drop(QueryRunner& runner, std::string_view statement, const duckdb::DropInfo& drop) {
  Workspace& workspace = runner.workspace();
  const std::vector<dialect::Token> tokens = dialect::tokenize(statement, workspace.database().dialect());
  if (!dialect::Cursor(statement, tokens).at("DROP MATERIALIZED VIEW")) return;
  std::optional<TableName> name;
  runner.with_binder([&](duckdb::Binder&) {
    name = resolve_name(runner.context(), {.catalog = drop.catalog, .space = drop.schema, .name = drop.name});
  });
  if (!name)
    fail(ErrorKind::kInvalid, "{} is not in the lake, so it is no materialised view. Use DROP TABLE", drop.name);
  const std::optional<Relation> relation = workspace.find(*name);
  if (!relation || (!relation->view && Definition::is_in(*workspace.open(*name)->view()->metadata()))) return;
  fail(ErrorKind::kInvalid, "{} is not a materialised view. Use DROP {}", name->to_string(),
       relation->view ? "VIEW" : "TABLE");
}

}  // namespace lakelet::engine::views
