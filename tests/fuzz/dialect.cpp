#include "engine/dialect/dialects.h"
#include "engine/dialect/script.h"
#include "engine/dialect/spark/translate.h"
#include "targets.h"

namespace lakelet::fuzz {

// An expression that is stored with a table starts with "=".
void sql_text(std::string_view bytes) {
  if (bytes.starts_with('=')) {
    static const Schema schema{{{.id = FieldId{1}, .name = "n", .type = {.kind = TypeKind::kInt64}},
                                {.id = FieldId{2}, .name = "s", .type = {.kind = TypeKind::kString}},
                                {.id = FieldId{3}, .name = "d", .type = {.kind = TypeKind::kDate}}}};
    return static_cast<void>(dialect::spark_to_duckdb(bytes.substr(1), schema, nullptr));
  }
  for (const SqlDialect spelling : {SqlDialect::kDuckDb, SqlDialect::kSpark}) {
    for (const dialect::ScriptStatement& statement : dialect::split_script(bytes, spelling))
      attempt([&] { dialect::parse(statement.text, spelling); });
  }
}

}  // namespace lakelet::fuzz
