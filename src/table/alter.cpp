#include "table/alter.h"

#include <algorithm>
#include <utility>

#include "model/error.h"
#include "model/field_references.h"
#include "model/text.h"
#include "table/alter_layout.h"
#include "table/upkeep_policy.h"

namespace lakelet::alter {
namespace {

std::string dotted(const FieldPath& path) { return join(path, "."); }

FieldPath below(FieldPath parent, const std::string& name) {
  parent.push_back(name);
  return parent;
}

FieldPath above(const FieldPath& path) { return {path.begin(), path.end() - 1}; }

Field& field_at(TableMetadata& table, const FieldPath& path) {
  Field* field = table.schema.find(path);
  if (field == nullptr) {
    fail(ErrorKind::kNotFound, "The table has no column '{}'. DESCRIBE shows its columns.", dotted(path));
  }
  return *field;
}

Field& column_named(TableMetadata& table, const std::string& name) { return field_at(table, {name}); }

std::vector<Field>& members_of(TableMetadata& table, const FieldPath& parent) {
  if (parent.empty()) return table.schema.fields;
  Type& type = field_at(table, parent).type;
  if (type.kind != TypeKind::kStruct) {
    fail(ErrorKind::kInvalid, "Column '{}' is {}. Only the fields of a struct can be added, renamed or dropped.",
         dotted(parent), to_string(type));
  }
  return type.children;
}

void check_name(const std::vector<Field>& siblings, const FieldPath& path, const Field* self) {
  if (path.back().empty()) fail(ErrorKind::kInvalid, "A column's name cannot be empty.");
  for (const Field& sibling : siblings) {
    if (&sibling == self || !equals_ignoring_case(sibling.name, path.back())) continue;
    fail(ErrorKind::kInvalid, "Column '{}' already exists, and names match in any case. Choose another name.",
         dotted(below(above(path), sibling.name)));
  }
}

int32_t lowest_id(const std::vector<Field>& fields) {
  int32_t lowest = 0;
  for (const Field& field : fields) {
    lowest = std::min({lowest, static_cast<int32_t>(field.id), lowest_id(field.type.children)});
  }
  return lowest;
}

// The ids are negative: the next higher one might be that of a field that was just dropped, whose values would return.
void number_anew(Field& field, const FieldPath& path, int32_t& last_id) {
  field.id = FieldId{--last_id};
  field.stored_name = field.name;
  field.stored_id.reset();
  for (Field& child : field.type.children) {
    const FieldPath child_path = below(path, child.name);
    check_name(field.type.children, child_path, &child);
    number_anew(child, child_path, last_id);
  }
}

bool contains(const std::vector<FieldId>& ids, FieldId id) { return std::ranges::find(ids, id) != ids.end(); }

// What the table needs the field, or one inside it, for. Empty if nothing.
std::string_view role_of(const TableMetadata& table, const Field& field) {
  if (contains(table.primary_key, field.id)) return "primary key";
  if (table.ordering_field == field.id) return "ordering field";
  if (contains(table.clustering, field.id)) return "clustering";
  for (const PartitionField& part : table.current_spec().fields) {
    if (part.source == field.id && part.transform.kind != TransformKind::kVoid) return "partitioning";
  }
  if (std::ranges::count(table.sort_order, field.id, &SortField::source) > 0) return "sort order";
  for (const Field& child : field.type.children) {
    if (const std::string_view role = role_of(table, child); !role.empty()) return role;
  }
  return {};
}

// Stored expressions name fields as text, and their meaning depends on the fields' types.
void refuse_if_referred_to(const TableMetadata& table, const FieldPath& path, std::string_view verb) {
  for (const CheckConstraint& check : table.checks) {
    if (!refers_to(check.condition, path)) continue;
    fail(ErrorKind::kInvalid, "Column '{}' cannot be {}: constraint '{}' ({}) uses it. Drop the constraint first.",
         dotted(path), verb, check.name, check.condition.spark_sql);
  }
  for (const Field& column : table.schema.fields) {
    if (!column.generated_as || !refers_to(*column.generated_as, path)) continue;
    fail(ErrorKind::kInvalid, "Column '{}' cannot be {}: column '{}' is generated from it. Drop that column first.",
         dotted(path), verb, column.name);
  }
}

// Keys and orderings need an equality and an order on which all engines agree.
void check_comparable(const Field& field, std::string_view role, bool allows_floats) {
  const Type& type = field.type;
  if (type.is_nested() || type.kind == TypeKind::kVariant || type.kind == TypeKind::kVoid ||
      (type.is_floating() && !allows_floats)) {
    fail(ErrorKind::kInvalid, "Column '{}' cannot be {} as {}. Use a column of an exact, simple type.", field.name,
         role, to_string(type));
  }
}

// Whether each value stays in its partition.
bool keeps_partitions(const Transform& transform, const Type& from, const Type& to) {
  if (transform.kind != TransformKind::kBucket && transform.kind != TransformKind::kTruncate) return true;
  return (from.is_integer() && to.is_integer()) || (from.kind == to.kind && from.scale == to.scale);
}

void widen_primitive(const TableMetadata& table, Field& field, const FieldPath& path, const Type& type) {
  if (field.type == type) return;
  std::optional<Scalar> initial_default;
  if (!type.is_nested() && widens_to(field.type, type))
    initial_default = widen(field.initial_default, field.type, type);
  if (!initial_default) {
    fail(
        ErrorKind::kInvalid,
        "Column '{}' cannot change from {} to {}, which does not hold all its values. Rewrite the table with CREATE OR "
        "REPLACE TABLE ... AS SELECT and a cast.",
        dotted(path), to_string(field.type), to_string(type));
  }
  refuse_if_referred_to(table, path, "given another type");
  for (const PartitionSpec& spec : table.partition_specs) {
    for (const PartitionField& part : spec.fields) {
      if (part.source != field.id || keeps_partitions(part.transform, field.type, type)) continue;
      fail(ErrorKind::kInvalid, "Column '{}' cannot change from {} to {}: its rows would leave their partitions of {}.",
           dotted(path), to_string(field.type), to_string(type), to_string(part.transform, field.name));
    }
  }
  for (const SortField& key : table.sort_order) {
    if (key.source != field.id || keeps_partitions(key.transform, field.type, type)) continue;
    fail(ErrorKind::kInvalid, "Column '{}' cannot change from {} to {}: the table is sorted by {}. Change that first.",
         dotted(path), to_string(field.type), to_string(type), to_string(key.transform, field.name));
  }
  field.type = type;
  field.initial_default = std::move(*initial_default);
  if (contains(table.primary_key, field.id)) check_comparable(field, "part of a primary key", false);
}

bool has_same_shape(const Type& current, const Type& wanted) {
  if (current.kind != wanted.kind || current.children.size() != wanted.children.size()) return false;
  return current.kind != TypeKind::kStruct ||
         std::ranges::equal(current.children, wanted.children, equals_ignoring_case, &Field::name, &Field::name);
}

void widen_below(const TableMetadata& table, Field& field, const FieldPath& path, const Type& type) {
  if (!field.type.is_nested()) {
    widen_primitive(table, field, path, type);
    return;
  }
  if (!has_same_shape(field.type, type)) {
    fail(ErrorKind::kInvalid,
         "Column '{}' cannot change from {} to {}, which has another shape. Add, rename or drop its fields one by one.",
         dotted(path), to_string(field.type), to_string(type));
  }
  for (size_t i = 0; i < type.children.size(); ++i) {
    Field& child = field.type.children[i];
    widen_below(table, child, below(path, child.name), type.children[i].type);
  }
}

Field as_nullable(Field field) {
  field.nullable = true;
  for (Field& child : field.type.children) child = as_nullable(std::move(child));
  if (field.type.kind == TypeKind::kMap) field.type.children.front().nullable = false;
  return field;
}

bool merge_members(TableMetadata& table, const FieldPath& parent, const std::vector<Field>& incoming);

bool merge_type(TableMetadata& table, const FieldPath& path, const Type& incoming) {
  const Type& current = field_at(table, path).type;
  if (current.kind != incoming.kind) return false;
  if (current.kind == TypeKind::kStruct) return merge_members(table, path, incoming.children);
  bool merged = false;
  for (size_t i = 0; i < incoming.children.size(); ++i) {
    merged = merge_type(table, below(path, current.children.at(i).name), incoming.children[i].type) || merged;
  }
  return merged;
}

bool merge_members(TableMetadata& table, const FieldPath& parent, const std::vector<Field>& incoming) {
  bool merged = false;
  for (const Field& field : incoming) {
    const FieldPath path = below(parent, field.name);
    if (table.schema.find(path) == nullptr) {
      add_field(table, parent, as_nullable(field));
      merged = true;
    } else {
      merged = merge_type(table, path, field.type) || merged;
    }
  }
  return merged;
}

WriteMode parse_write_mode(const std::string& text) {
  if (equals_ignoring_case(text, "copy_on_write")) return WriteMode::kCopyOnWrite;
  if (equals_ignoring_case(text, "merge_on_read")) return WriteMode::kMergeOnRead;
  fail(ErrorKind::kInvalid, "'{}' is not a write_mode. Use 'copy_on_write' or 'merge_on_read'.", text);
}

// False if it was not set.
bool unset_property(TableMetadata& table, const std::string& key) {
  if (equals_ignoring_case(key, "ordering_field")) return std::exchange(table.ordering_field, std::nullopt).has_value();
  if (equals_ignoring_case(key, "comment")) return !std::exchange(table.comment, {}).empty();
  if (!equals_ignoring_case(key, "write_mode")) return table.properties.erase(key) > 0;
  table.write_mode = table.primary_key.empty() ? WriteMode::kCopyOnWrite : WriteMode::kMergeOnRead;
  return true;
}

}  // namespace

void add_field(TableMetadata& table, const FieldPath& parent, Field field, const Placement& placement) {
  std::vector<Field>& siblings = members_of(table, parent);
  const FieldPath path = below(parent, field.name);
  check_name(siblings, path, nullptr);
  int32_t last_id = lowest_id(table.schema.fields);
  number_anew(field, path, last_id);
  auto position = placement.first ? siblings.begin() : siblings.end();
  if (placement.after)
    position = siblings.begin() + (&field_at(table, below(parent, *placement.after)) - siblings.data()) + 1;
  siblings.insert(position, std::move(field));
}

void drop_field(TableMetadata& table, const FieldPath& path) {
  const Field& field = field_at(table, path);
  std::vector<Field>& siblings = members_of(table, above(path));
  if (siblings.size() == 1) {
    fail(ErrorKind::kInvalid, "Column '{}' cannot be dropped, because it is the only one of its {}. Drop that instead.",
         dotted(path), path.size() == 1 ? "table" : "struct");
  }
  if (const std::string_view role = role_of(table, field); !role.empty()) {
    fail(ErrorKind::kInvalid, "Column '{}' cannot be dropped, because the table's {} uses it. Change that first.",
         dotted(path), role);
  }
  refuse_if_referred_to(table, path, "dropped");
  siblings.erase(siblings.begin() + (&field - siblings.data()));
}

void rename_field(TableMetadata& table, const FieldPath& path, const std::string& name) {
  Field& field = field_at(table, path);
  check_name(members_of(table, above(path)), below(above(path), name), &field);
  refuse_if_referred_to(table, path, "renamed");
  rename_partition_fields(table, field, name);
  field.name = name;
}

void widen_field(TableMetadata& table, const FieldPath& path, const Type& type) {
  Field& field = field_at(table, path);
  Field widened = field;
  widen_below(table, widened, path, type);
  field = std::move(widened);
}

void set_nullable(TableMetadata& table, const FieldPath& path, bool nullable) {
  Field& field = field_at(table, path);
  if (nullable && contains(table.primary_key, field.id)) {
    fail(ErrorKind::kInvalid, "Column '{}' cannot allow NULL, because it is part of the primary key.", dotted(path));
  }
  if (nullable && path.size() > 1) {
    const Type& parent = field_at(table, above(path)).type;
    if (parent.kind == TypeKind::kMap && &field == parent.children.data()) {
      fail(ErrorKind::kInvalid, "'{}' cannot allow NULL, because it is the key of a map.", dotted(path));
    }
  }
  field.nullable = nullable;
}

void set_default(TableMetadata& table, const FieldPath& path, std::optional<StoredExpression> value) {
  Field& field = field_at(table, path);
  if (value && (field.generated_as || field.identity)) {
    fail(ErrorKind::kInvalid, "Column '{}' cannot have a default, because its values are generated.", dotted(path));
  }
  field.write_default = std::move(value);
}

void set_comment(TableMetadata& table, const FieldPath& path, std::string comment) {
  field_at(table, path).comment = std::move(comment);
}

void add_check(TableMetadata& table, CheckConstraint check) {
  for (const CheckConstraint& other : table.checks) {
    if (!equals_ignoring_case(other.name, check.name)) continue;
    fail(ErrorKind::kInvalid, "Constraint '{}' already exists, as CHECK ({}). Drop it first, or choose another name.",
         other.name, other.condition.spark_sql);
  }
  table.checks.push_back(std::move(check));
}

bool drop_check(TableMetadata& table, const std::string& name) {
  return std::erase_if(table.checks, [&](const auto& check) { return equals_ignoring_case(check.name, name); }) > 0;
}

void set_primary_key(TableMetadata& table, const std::vector<std::string>& columns) {
  std::vector<FieldId> key;
  for (const std::string& column : columns) {
    const Field& field = column_named(table, column);
    check_comparable(field, "part of a primary key", false);
    if (contains(key, field.id)) fail(ErrorKind::kInvalid, "The primary key names column '{}' twice.", field.name);
    key.push_back(field.id);
  }
  for (const std::string& column : columns) column_named(table, column).nullable = false;
  table.primary_key = std::move(key);
}

void set_properties(TableMetadata& table, const Properties& properties) {
  for (const auto& [key, value] : properties) {
    if (equals_ignoring_case(key, "write_mode")) {
      table.write_mode = parse_write_mode(value);
    } else if (equals_ignoring_case(key, "ordering_field")) {
      const Field& field = column_named(table, value);
      check_comparable(field, "the ordering field", true);
      table.ordering_field = field.id;
    } else if (equals_ignoring_case(key, "comment")) {
      table.comment = value;
    } else {
      check_policy_property(key, value);
      table.properties[key] = value;
    }
  }
}

void unset_properties(TableMetadata& table, const std::vector<std::string>& keys, bool if_exists) {
  for (const std::string& key : keys) {
    if (!unset_property(table, key) && !if_exists) {
      fail(ErrorKind::kNotFound, "The table has no property '{}'. Add IF EXISTS to ignore that.", key);
    }
  }
}

bool merge_schema(TableMetadata& table, const std::vector<Field>& incoming) {
  return merge_members(table, {}, incoming);
}

}  // namespace lakelet::alter
