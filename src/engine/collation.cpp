#include "engine/collation.h"

#include <duckdb/main/settings.hpp>
#include <duckdb/parser/expression/collate_expression.hpp>

#include "model/error.h"
#include "model/text.h"

namespace lakelet::engine {

ast::Expression by_its_bytes(ast::Expression text) {
  return duckdb::make_uniq<duckdb::CollateExpression>("binary", std::move(text));
}

void refuse_default_collation(const duckdb::ClientContext& context, std::string_view what) {
  const std::string name = to_lower(duckdb::Settings::Get<duckdb::DefaultCollationSetting>(context));
  if (name.empty() || name == "binary" || name == "c" || name == "posix") return;
  fail(ErrorKind::kUnsupported,
       "default_collation is '{}', but {} must compare text by its bytes. RESET default_collation, and use COLLATE "
       "where a query needs it",
       name, what);
}

}  // namespace lakelet::engine
