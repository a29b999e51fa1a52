#include "ingest/table_shape.h"

#include <algorithm>

#include "engine/staging.h"
#include "ingest/sql_text.h"
#include "model/decimal.h"
#include "model/error.h"
#include "table/alter.h"

namespace lakelet::ingest {
namespace {

constexpr std::string_view kStartAnew = "pass --resnapshot to copy the source anew";

bool is_unknown(const Type& type) {
  if (type.kind == TypeKind::kVoid) return true;
  return type.kind == TypeKind::kStruct &&
         std::ranges::all_of(type.children, [](const Field& field) { return is_unknown(field.type); });
}

// The type of a new column. Spark reads no TIME in any format.
Type storable(const Type& type) {
  if (type.kind == TypeKind::kTime || is_unknown(type)) return {TypeKind::kString};
  Type result{.kind = type.kind, .precision = type.precision, .scale = type.scale};
  for (const Field& child : type.children) {
    if (type.kind != TypeKind::kStruct || !is_unknown(child.type))
      result.children.push_back({.name = child.name, .type = storable(child.type)});
  }
  return result;
}

bool holds(const Type& stored, const Type& given, bool is_guessed) {
  if (widens_to(given, stored)) return true;
  switch (stored.kind) {
    case TypeKind::kString:
      return is_guessed || given.kind == TypeKind::kTime || given.kind == TypeKind::kUuid;
    case TypeKind::kBinary:
      return given.kind == TypeKind::kFixed;
    default:
      return is_guessed && stored.kind == TypeKind::kDouble && given.is_integer();
  }
}

// The narrowest type for the values of both, if there is one.
std::optional<Type> merged(const Type& stored, const Type& given, bool is_guessed) {
  if (is_unknown(given)) return stored;
  if (!stored.is_nested() || stored.kind != given.kind) {
    if (holds(stored, given, is_guessed)) return stored;
    if (holds(given, stored, is_guessed) && given.kind != TypeKind::kString) return given;
    if (stored.kind != TypeKind::kDecimal || given.kind != TypeKind::kDecimal) return std::nullopt;
    const int32_t scale = std::max(stored.scale, given.scale);
    const int32_t digits = scale + std::max(stored.precision - stored.scale, given.precision - given.scale);
    return digits <= kMaxDecimalDigits ? std::optional(Type{TypeKind::kDecimal, digits, scale}) : std::nullopt;
  }
  Type result = stored;
  for (size_t i = 0; i < given.children.size(); ++i) {
    const Field& child = given.children[i];
    const std::optional<size_t> own = given.kind == TypeKind::kStruct ? position_among(result.children, child.name) : i;
    if (!own) {
      if (!is_unknown(child.type)) result.children.push_back({.name = child.name, .type = storable(child.type)});
      continue;
    }
    std::optional<Type> type = merged(result.children[*own].type, child.type, is_guessed);
    if (!type) return std::nullopt;
    result.children[*own].type = std::move(*type);
  }
  return result;
}

Type merged(const Field& stored, const Field& given, const Shape& shape) {
  if (std::optional<Type> type = merged(stored.type, given.type, !shape.has_every_column)) return std::move(*type);
  fail(ErrorKind::kInvalid,
       R"(column "{}" is {} in the table and {} in the source. Leave it out with --exclude, or {})", stored.name,
       to_string(stored.type), to_string(given.type), kStartAnew);
}

// The clauses of ALTER TABLE that turn `from` into `to`.
void add_alterations(const std::string& path, const Type& from, const Type& to, std::vector<std::string>& clauses) {
  if (!from.is_nested() && from != to) clauses.push_back(format_text("ALTER COLUMN {} TYPE {}", path, type_text(to)));
  for (size_t i = 0; i < to.children.size(); ++i) {
    const std::string child = path + "." + identifier(to.children[i].name);
    if (i < from.children.size()) {
      add_alterations(child, from.children[i].type, to.children[i].type, clauses);
    } else {
      clauses.push_back(format_text("ADD COLUMN {} {}", child, type_text(to.children[i].type)));
    }
  }
}

// Where the format cannot widen a column, its values move to a new one.
void change_type(Session& session, const std::string& table, const TableMetadata& metadata, const Field& field,
                 const Type& type) {
  const std::string column = identifier(field.name);
  std::vector<std::string> clauses;
  add_alterations(column, field.type, type, clauses);
  const auto alter = [&](const std::string& clause) {
    return engine::try_to_alter(session.connection(), format_text("ALTER TABLE {} {}", table, clause));
  };
  if (std::ranges::all_of(clauses, alter)) return;
  if (!can_rewrite(metadata, field.name)) {
    fail(ErrorKind::kUnsupported,
         R"(column "{}" is {} in the table and {} in the source. The format cannot widen it, and the table's )"
         "definition depends on it. Name a new table, or {}",
         field.name, to_string(field.type), to_string(type), kStartAnew);
  }
  const std::string wider = identifier(field.name + "_widened");
  session.execute(format_text("ALTER TABLE {} ADD COLUMN {} {} AFTER {}", table, wider, type_text(type), column));
  session.execute(format_text("UPDATE {} SET {} = {}", table, wider, column));
  session.execute(format_text("ALTER TABLE {} DROP COLUMN {}", table, column));
  session.execute(format_text("ALTER TABLE {} RENAME COLUMN {} TO {}", table, wider, column));
}

void add_column(Session& session, const std::string& table, const Field& field, const Shape& shape) {
  const std::string column = identifier(field.name);
  session.execute(format_text("ALTER TABLE {} ADD COLUMN {} {}", table, column, type_text(storable(field.type))));
  const auto earlier = shape.earlier_values.find(field.name);
  if (earlier == shape.earlier_values.end()) return;
  session.execute(format_text("UPDATE {} SET {} = CAST($1 AS {})", table, column, type_text(field.type)),
                  {earlier->second});
}

bool is_history_column(std::string_view name) {
  return equals_ignoring_case(name, kValidFrom) || equals_ignoring_case(name, kValidTo);
}

void check_key(const Layout& layout) {
  for (const std::string& name : layout.key) {
    const std::optional<size_t> column = layout.shape.schema.position_of(name);
    if (!column || std::ranges::count(layout.kept, *column) == 0)
      fail(ErrorKind::kInvalid, R"(key column "{}" is excluded or not in the source. Choose another --key)", name);
    if (layout.shape.schema.fields[*column].type.is_nested())
      fail(ErrorKind::kUnsupported, R"(key column "{}" is nested. Choose another --key)", name);
  }
}

}  // namespace

StoredShape::StoredShape(const TableMetadata& table, const PipelineOptions& options) {
  const bool keeps_history = options.source.keeps_history;
  for (const Field& field : table.schema.fields) {
    if (!field.generated_as && !field.identity && !(keeps_history && is_history_column(field.name)))
      schema.fields.push_back(field);
  }
  for (const FieldId id : table.primary_key) {
    if (const Field* field = schema.find(id)) key.push_back(field->name);
  }
  if (const auto found = table.properties.find(kMemoProperty); found != table.properties.end()) memo = found->second;
  const bool is_keyed_by_version = key.empty() || key.size() < table.primary_key.size();
  const bool has_history = table.schema.position_of(kValidFrom) && table.schema.position_of(kValidTo);
  if (keeps_history && !(has_history && is_keyed_by_version)) {
    fail(ErrorKind::kInvalid, "--scd2 needs the columns {0} and {1}, with {0} in any PRIMARY KEY. Name a new table",
         kValidFrom, kValidTo);
  }
}

std::shared_ptr<const Layout> layout_of(const Shape& shape, const std::string& source_table,
                                        const std::vector<std::string>& stored_key, const PipelineOptions& options) {
  Layout layout{.shape = shape};
  for (size_t i = 0; i < shape.schema.fields.size(); ++i) {
    const std::string& name = shape.schema.fields[i].name;
    if (options.source.excludes(source_table, name)) continue;
    if (options.source.keeps_history && is_history_column(name))
      fail(ErrorKind::kInvalid, R"(--scd2 adds column "{}", which the source has too. Leave it out with --exclude)",
           name);
    layout.kept.push_back(i);
  }
  layout.key = !options.source.key.empty() ? options.source.key : !shape.key.empty() ? shape.key : stored_key;
  check_key(layout);
  if (options.source.keeps_history && layout.key.empty())
    fail(ErrorKind::kInvalid, "--scd2 needs a key, and the source has none. Name it with --key");
  if (options.periods) {
    const std::optional<size_t> column = shape.schema.position_of(options.periods->column());
    if (!column)
      fail(ErrorKind::kInvalid, R"(the source has no column "{}" for --snapshot-by)", options.periods->column());
    options.periods->check(shape.schema.fields[*column].type);
  }
  return std::make_shared<const Layout>(std::move(layout));
}

void grow(StoredShape& table, const Layout& layout, const std::string& source_table, const SourceOptions& options) {
  const Shape& shape = layout.shape;
  for (const Field& field : table.schema.fields) {
    if (!shape.has_every_column || shape.schema.position_of(field.name) || options.excludes(source_table, field.name))
      continue;
    fail(ErrorKind::kInvalid,
         R"(column "{}" was dropped or renamed in the source. Do the same to the table with ALTER TABLE, leave it )"
         "NULL with --exclude, or {}",
         field.name, kStartAnew);
  }
  if (!table.key.empty() && !std::ranges::is_permutation(table.key, layout.key, equals_ignoring_case)) {
    fail(ErrorKind::kInvalid, "the table's PRIMARY KEY is ({}), but the pipeline's key is ({}). Change --key, or {}",
         join(table.key, ", "), join(layout.key, ", "), kStartAnew);
  }
  for (const size_t column : layout.kept) {
    const Field& field = shape.schema.fields[column];
    if (const std::optional<size_t> own = table.schema.position_of(field.name)) {
      table.schema.fields[*own].type = merged(table.schema.fields[*own], field, shape);
    } else if (shape.has_every_column) {
      table.schema.fields.push_back({.name = field.name, .type = storable(field.type)});
    }
  }
}

bool can_rewrite(const TableMetadata& table, const std::string& column) {
  TableMetadata trial = table;
  trial.schema.fields.emplace_back();  // for the new column, since a table's only one cannot go
  try {
    alter::drop_field(trial, {column});
    return true;
  } catch (const Error&) {
    return false;
  }
}

void create_table(Session& session, const std::string& name, const Layout& layout, const PipelineOptions& options,
                  bool replaces) {
  std::vector<std::string> parts;
  for (const size_t column : layout.kept) {
    const Field& field = layout.shape.schema.fields[column];
    if (!is_unknown(field.type)) parts.push_back(identifier(field.name) + " " + type_text(storable(field.type)));
  }
  std::vector<std::string> key = layout.key;
  if (options.source.keeps_history) {
    parts.push_back(format_text("{} TIMESTAMPTZ, {} TIMESTAMPTZ", kValidFrom, kValidTo));
    key.emplace_back(kValidFrom);
  }
  if (!key.empty()) parts.push_back(format_text("PRIMARY KEY ({})", for_each(key, "@")));
  std::string statement = format_text("CREATE {}TABLE {} ({})", replaces ? "OR REPLACE " : "", name, join(parts, ", "));
  if (!options.format.empty()) statement += " USING " + identifier(options.format);
  if (!options.partition_by.empty()) statement += format_text(" PARTITIONED BY ({})", join(options.partition_by, ", "));
  std::vector<std::string> properties;
  for (const auto& [property, value] : options.properties)
    properties.push_back(literal(property) + " = " + literal(value));
  if (!layout.shape.memo.empty()) properties.push_back(literal(kMemoProperty) + " = " + literal(layout.shape.memo));
  if (!properties.empty()) statement += format_text(" TBLPROPERTIES ({})", join(properties, ", "));
  session.execute(statement);
}

bool evolve_table(Session& session, const std::string& name, const TableMetadata& table, const Layout& layout) {
  const Shape& shape = layout.shape;
  bool has_changed = false;
  for (const size_t column : layout.kept) {
    const Field& field = shape.schema.fields[column];
    const std::optional<size_t> own = table.schema.position_of(field.name);
    if (is_unknown(field.type)) continue;
    if (!own) {
      add_column(session, name, field, shape);
      has_changed = true;
    } else if (const Type type = merged(table.schema.fields[*own], field, shape);
               type != table.schema.fields[*own].type) {
      change_type(session, name, table, table.schema.fields[*own], type);
      has_changed = true;
    }
  }
  const auto memo = table.properties.find(kMemoProperty);
  if (shape.memo.empty() || (memo != table.properties.end() && memo->second == shape.memo)) return has_changed;
  session.execute(
      format_text("ALTER TABLE {} SET TBLPROPERTIES ({} = {})", name, literal(kMemoProperty), literal(shape.memo)));
  return true;
}

}  // namespace lakelet::ingest
