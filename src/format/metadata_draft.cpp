#include "format/metadata_draft.h"

#include <algorithm>
#include <utility>

namespace lakelet {

MetadataDraft::MetadataDraft(const TableMetadata* stored, TableMetadata wanted, bool replaces_rows, Refusal refusal)
    : current(stored),
      original(replaces_rows && !wanted.native ? nullptr : stored),
      keeps_rows(stored != nullptr && !replaces_rows),
      table(std::move(wanted)),
      refuse_(std::move(refusal)) {}

bool MetadataDraft::changes(const std::string& key) const {
  if (original == nullptr) return table.properties.contains(key);
  return text_of(table.properties, key) != text_of(original->properties, key) ||
         table.properties.contains(key) != original->properties.contains(key);
}

void MetadataDraft::check_value(const std::string& key, const std::string& value, const PropertySyntax& syntax) const {
  if (syntax.accepts(value)) return;
  refuse_(ErrorKind::kInvalid,
          format_text("the property '{}' cannot be '{}'. It must be {}.", key, value, syntax.description));
}

void MetadataDraft::check_not_empty(const std::vector<Field>& fields) const {
  if (fields.empty()) refuse_(ErrorKind::kInvalid, "a table or a struct needs at least one field. Add one.");
}

void MetadataDraft::check_identity(const Field& field, const std::string& name) const {
  if (!field.identity || (field.type.kind == TypeKind::kInt64 && field.identity->step != 0)) return;
  refuse_(ErrorKind::kInvalid, format_text("the identity column '{}' must be BIGINT, with a step other than 0.", name));
}

void MetadataDraft::check_variant(const Field& field) const {
  if (field.type.kind != TypeKind::kVariant || (!field.write_default && !field.generated_as)) return;
  refuse_(
      ErrorKind::kUnsupported,
      format_text("the VARIANT column '{}' can be neither generated nor have a default. Leave that out.", field.name));
}

void MetadataDraft::check_nulls_suit(const Field& field, const std::string& name, std::string_view format) const {
  if (field.generated_as || field.identity) {
    refuse_(ErrorKind::kUnsupported,
            format_text("{} cannot add '{}' as a generated or identity column. Declare it in CREATE OR REPLACE TABLE.",
                        format, name));
  }
  if (field.nullable && is_null(field.initial_default)) return;
  refuse_(ErrorKind::kUnsupported,
          format_text("{} cannot add '{}' {}, as existing rows hold NULL in it. Add a plain column, fill it with "
                      "UPDATE, and then use ALTER COLUMN.",
                      format, name, is_null(field.initial_default) ? "NOT NULL" : "with a default for existing rows"));
}

void MetadataDraft::give_id(Field& field, FieldId id) { final_ids_[std::exchange(field.id, id)] = id; }

FieldId MetadataDraft::final_id(FieldId wanted) const {
  if (!has_final_id(wanted)) refuse_(ErrorKind::kInvalid, cause_if_gone);
  return final_ids_.at(wanted);
}

void MetadataDraft::use_final_ids_for_keys() {
  for (FieldId& id : table.primary_key) id = final_id(id);
  for (FieldId& id : table.clustering) id = final_id(id);
  if (table.ordering_field) table.ordering_field = final_id(*table.ordering_field);
}

void name_parts(Type& type) {
  if (type.kind == TypeKind::kList) type.children.at(0).name = "element";
  if (type.kind != TypeKind::kMap) return;
  type.children.at(0).name = "key";
  type.children.at(0).nullable = false;
  type.children.at(1).name = "value";
}

void keep_high_water_marks(const Schema& current, Schema& restored, std::string Field::* name) {
  for (Field& field : restored.fields) {
    const auto now = std::ranges::find(current.fields, field.*name, name);
    if (!field.identity || now == current.fields.end() || !now->identity || !now->identity->high_water_mark) continue;
    if (field.identity->start != now->identity->start || field.identity->step != now->identity->step) continue;
    const int64_t mark = *now->identity->high_water_mark;
    const int64_t past = field.identity->high_water_mark.value_or(mark);
    field.identity->high_water_mark = field.identity->step > 0 ? std::max(mark, past) : std::min(mark, past);
  }
}

}  // namespace lakelet
