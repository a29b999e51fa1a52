#include <algorithm>
#include <set>

#include "format/iceberg/metadata/schema_json.h"
#include "format/iceberg/served/updates.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

// Each is "assert-" and this key.
constexpr std::pair<std::string_view, int32_t Definition::*> kAssertedNumbers[] = {
    {"last-assigned-field-id", &Definition::last_column_id},
    {"current-schema-id", &Definition::current_schema_id},
    {"last-assigned-partition-id", &Definition::last_partition_id},
    {"default-spec-id", &Definition::default_spec_id},
    {"default-sort-order-id", &Definition::default_sort_order_id},
};

std::string text_of(std::optional<int64_t> number) { return number ? std::to_string(*number) : "none"; }

// Empty if it holds.
std::string breach_of(const Document* table, json::Value requirement) {
  const auto type = json::require<std::string_view>(requirement, "type");
  const auto differs = [](std::string_view what, const std::string& found, const std::string& expected) {
    return equals_ignoring_case(found, expected) ? "" : format_text("{} is {}, not {}", what, found, expected);
  };
  if (type == "assert-create") return table != nullptr ? "the table already exists" : "";
  if (type == "assert-table-uuid") {
    return differs("the table's UUID", table != nullptr ? table->definition->uuid : "none",
                   std::string(json::require<std::string_view>(requirement, "uuid")));
  }
  if (type == "assert-ref-snapshot-id") {
    const std::string name(json::require<std::string_view>(requirement, "ref"));
    const SnapshotRecordPtr head = table != nullptr ? table->head_of(name) : nullptr;
    return differs(format_text("the snapshot of '{}'", name), head ? text_of(head->id) : "none",
                   text_of(json::find_as<int64_t>(requirement, "snapshot-id")));
  }
  for (const auto& [key, member] : kAssertedNumbers) {
    if (type != "assert-" + std::string(key)) continue;
    return differs(key, table != nullptr ? text_of(*table->definition.*member) : "none",
                   text_of(require_int32(requirement, key)));
  }
  fail(ErrorKind::kInvalid, "The requirement '{}' is unknown.", type);
}

void check_fields(const std::vector<Field>& fields, int32_t format_version) {
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    if (!names.insert(field.name).second) fail(ErrorKind::kInvalid, "Two columns are named '{}'.", field.name);
    const Type& type = field.type;
    const bool needs_version_3 = type.is_in_nanoseconds() || type.kind == TypeKind::kVariant ||
                                 type.kind == TypeKind::kVoid || field.native.contains(kStoredTypeKey) ||
                                 field.native.contains(kInitialDefaultKey);
    if (needs_version_3 && format_version < 3)
      fail(ErrorKind::kInvalid, "The type or default of column '{}' needs format version 3.", field.name);
    check_fields(type.children, format_version);
  }
}

void check_source(const Schema& schema, const TransformedSource& of, std::string_view user) {
  if (of.transform.kind == TransformKind::kVoid) return;
  const Field* source = schema.find(of.source);
  if (source == nullptr)
    fail(ErrorKind::kInvalid, "The {} uses column {}, which the schema lacks.", user, static_cast<int32_t>(of.source));
  if (of.transform.kind == TransformKind::kUnknown || applies_to(of.transform, source->type)) return;
  fail(ErrorKind::kInvalid, "The {} cannot apply {} to column '{}', which is {}.", user, transform_name(of.transform),
       source->name, to_string(source->type));
}

}  // namespace

void check_requirements(const Document* table, json::Value request) {
  std::string first;
  // To the end, since an unknown one must be refused as such.
  for (const json::Value requirement : items_of(request, "requirements")) {
    std::string breach = breach_of(table, requirement);
    if (first.empty()) first = std::move(breach);
  }
  if (!first.empty()) fail(ErrorKind::kConflict, "Requirement failed: {}. Load the table, and try again.", first);
}

void check_definition(const Definition& definition) {
  const SchemaRecord& current = definition.current_schema();
  check_fields(current.schema.fields, definition.format_version);
  for (const FieldId id : current.identifier_fields) {
    const Field* field = current.schema.find(id);
    if (field == nullptr || field->nullable || field->type.is_nested() || field->type.is_floating()) {
      fail(ErrorKind::kInvalid, "Identifier field {} must be a required column of a primitive type other than a float.",
           static_cast<int32_t>(id));
    }
  }
  std::set<std::string_view> names;
  std::set<int32_t> ids;
  for (const SpecField& field : definition.spec(definition.default_spec_id).fields) {
    check_source(current.schema, field.of, "partition spec");
    if (!names.insert(field.name).second || !ids.insert(field.id).second)
      fail(ErrorKind::kInvalid, "Two partition fields share the name or the id of '{}'.", field.name);
  }
  for (const OrderField& field : definition.sort_order(definition.default_sort_order_id).fields)
    check_source(current.schema, field.of, "sort order");
}

}  // namespace lakelet::iceberg
