#include "ingest/sql_text.h"

#include "engine/dialect/lexer.h"
#include "engine/dialect/sql.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest {
namespace {

// A cast would print nested values in DuckDB's own notation.
std::string with_json(const std::string& value, const Type& from, const Type& to) {
  if (!from.is_nested()) return value;
  if (to.kind == TypeKind::kString) return format_text("to_json({})::VARCHAR", value);
  if (from.kind != to.kind || from.kind == TypeKind::kMap) return value;
  if (from.kind == TypeKind::kList) {
    const std::string item = with_json("item", from.children[0].type, to.children[0].type);
    return item == "item" ? value : format_text("list_transform({}, lambda item: {})", value, item);
  }
  std::vector<std::string> fields;
  bool has_json = false;
  for (const Field& field : from.children) {
    const std::optional<size_t> own = position_among(to.children, field.name);
    if (!own) continue;
    const std::string given = field_text(value, field.name);
    const std::string wanted = with_json(given, field.type, to.children[*own].type);
    has_json = has_json || wanted != given;
    fields.push_back(format_text("{}: {}", literal(field.name), wanted));
  }
  return has_json ? format_text("CASE WHEN {} IS NOT NULL THEN {{{}}} END", value, join(fields, ", ")) : value;
}

}  // namespace

std::string identifier(std::string_view name) { return dialect::quote(name, '"'); }

std::string literal(std::string_view text) { return dialect::quote(text, '\''); }

std::string type_text(const Type& type) {
  switch (type.kind) {
    case TypeKind::kFixed:
      return "BLOB";
    case TypeKind::kTimestampTzNs:
      return "TIMESTAMPTZ";
    case TypeKind::kList:
      return type_text(type.children[0].type) + "[]";
    case TypeKind::kMap:
      return format_text("MAP({}, {})", type_text(type.children[0].type), type_text(type.children[1].type));
    case TypeKind::kStruct: {
      std::vector<std::string> fields;
      for (const Field& field : type.children) fields.push_back(identifier(field.name) + " " + type_text(field.type));
      return format_text("STRUCT({})", join(fields, ", "));
    }
    default:
      return to_string(type);
  }
}

std::string field_text(std::string_view structure, std::string_view field) {
  return format_text("struct_extract({}, {})", structure, literal(field));
}

std::string cast_text(const std::string& value, const Type& from, const Type& to) {
  return format_text("CAST({} AS {})", with_json(value, from, to), type_text(to));
}

std::string for_each(const std::vector<std::string>& names, std::string_view pattern, std::string_view separator) {
  std::string text;
  for (const std::string& name : names) {
    if (!text.empty()) text += separator;
    for (const char letter : pattern) text += letter == '@' ? identifier(name) : std::string(1, letter);
  }
  return text;
}

std::string table_text(std::string_view name) {
  const dialect::QualifiedName parsed = dialect::parse_name(name);
  if (parsed.space.ends_with(dialect::kLocationSchemaSuffix)) {
    const std::string format = parsed.space.substr(0, parsed.space.size() - dialect::kLocationSchemaSuffix.size());
    if (format.empty())
      fail(ErrorKind::kInvalid, "{} is a location without a format. Write delta.`{}`", parsed.name, parsed.name);
    return format + "." + dialect::quote(parsed.name, '`');
  }
  std::vector<std::string> parts;
  for (const std::string& part : {parsed.catalog, parsed.space, parsed.name}) {
    if (!part.empty()) parts.push_back(identifier(part));
  }
  return join(parts, ".");
}

std::string table_text(std::string_view space, std::string_view table) {
  return table_text(space) + "." + identifier(table);
}

std::vector<std::optional<std::string>> values_of(Session& session, std::string_view query) {
  std::vector<std::optional<std::string>> values;
  Result result = session.execute(query);
  for (TextBatch batch; result.next(TextStyle::kPlain, batch);) {
    for (size_t row = 0; row < batch.rows; ++row) values.emplace_back(batch.columns[0][row]);
  }
  return values;
}

bool has_name(const std::vector<std::string>& names, std::string_view name) {
  for (const std::string& each : names) {
    if (equals_ignoring_case(each, name)) return true;
  }
  return false;
}

}  // namespace lakelet::ingest
