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
                                {.id = FieldId{3}, .name = "d", .type = {.kind = TypeKind::kDate}},
                                {.id = FieldId{4}, .name = "ts", .type = {.kind = TypeKind::kTimestampTz}},
                                {.id = FieldId{5}, .name = "x", .type = {.kind = TypeKind::kDouble}},
                                {.id = FieldId{6}, .name = "price", .type = {TypeKind::kDecimal, 10, 2}}}};
    const Type type = dialect::spark_type_of(bytes.substr(1), schema);
    return static_cast<void>(dialect::normalize_spark(bytes.substr(1), schema, type));
  }
  for (const SqlDialect spelling : {SqlDialect::kDuckDb, SqlDialect::kSpark}) {
    for (const dialect::ScriptStatement& statement : dialect::split_script(bytes, spelling))
      attempt([&] { dialect::parse(statement.text, spelling); });
  }
}

}  // namespace lakelet::fuzz
