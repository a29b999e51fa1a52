#include <algorithm>
#include <set>

#include "format/iceberg/adapt/defaults.h"
#include "format/iceberg/adapt/draft.h"
#include "format/iceberg/metadata/schema_json.h"
#include "format/iceberg/metadata/values.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

// The specification also lets a date become a timestamp, but Iceberg's own library cannot read the result.
bool is_promotion(const Type& from, const Type& to) {
  if (from.kind == TypeKind::kDecimal)
    return to.kind == from.kind && to.scale == from.scale && to.precision > from.precision;
  return from.kind == TypeKind::kVoid || (from.kind == TypeKind::kInt32 && to.kind == TypeKind::kInt64) ||
         (from.kind == TypeKind::kFloat && to.kind == TypeKind::kDouble);
}

// Leaves what a SchemaRecord holds.
void strip(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.mapped_names.clear();
    field.write_default.reset();
    field.generated_as.reset();
    field.identity.reset();
    strip(field.type.children);
  }
}

class SchemaAdapter {
 public:
  explicit SchemaAdapter(Draft& draft) : draft_(draft), definition_(draft.definition) {}

  void adapt() {
    TableMetadata& table = draft_.table;
    const bool keeps_key = draft_.original != nullptr && table.primary_key == draft_.original->primary_key;
    // They may be nested, which the model's key cannot be.
    std::vector<FieldId> identifiers;
    if (keeps_key) identifiers = definition_.current_schema().identifier_fields;

    adapt_fields(table.schema.fields, draft_.current != nullptr ? &draft_.current->schema.fields : nullptr, true);
    draft_.use_final_ids_for_keys();
    for (FieldId& id : identifiers) id = draft_.final_id(id);
    for (SortField& field : table.sort_order) field.source = draft_.final_id(field.source);
    for (PartitionField& field : table.partition_specs.back().fields) {
      if (field.transform.kind != TransformKind::kVoid || draft_.has_final_id(field.source))
        field.source = draft_.final_id(field.source);
    }

    SchemaRecord record{.schema = table.schema, .identifier_fields = keeps_key ? identifiers : table.primary_key};
    strip(record.schema.fields);
    for (const FieldId id : record.identifier_fields) {
      if (!record.schema.find(id)->nullable) continue;
      draft_.refuse(ErrorKind::kInvalid, "'{}' identifies rows, so it must be NOT NULL.", record.schema.find(id)->name);
    }
    if (draft_.current == nullptr || draft_.current->schema != table.schema) check_readable(record);
    definition_.current_schema_id = find_or_add(definition_.schemas, std::move(record));
  }

 private:
  void check_readable(const SchemaRecord& record) const {
    try {
      parse_schema(to_json(record));
    } catch (const Error& error) {
      draft_.refuse(ErrorKind::kUnsupported, "its schema could not be read again: {}. Flatten it.", error.what());
    }
  }

  // A replacement keeps the ids of the fields that it repeats, as older partition specs still name them.
  const Field* find_old(const std::vector<Field>& old_fields, const Field& field) const {
    const auto found = std::ranges::find_if(old_fields, [&](const Field& old) {
      if (draft_.original != nullptr) return old.id == field.id;
      return old.name == field.name &&
             (old.type.is_nested() ? old.type.kind == field.type.kind : old.type == field.type);
    });
    return found == old_fields.end() ? nullptr : &*found;
  }

  // Siblings get their ids before their children do. That is the order of Iceberg's own library, so a catalog that
  // numbers a new table's fields itself comes to the same ids. `old_fields` is nullptr inside a field that is new.
  void adapt_fields(std::vector<Field>& fields, const std::vector<Field>* old_fields, bool is_struct) {
    draft_.check_not_empty(fields);
    std::set<std::string> names;
    std::vector<const Field*> olds;
    for (Field& field : fields) {
      if (field.name.empty() || !names.insert(to_lower(field.name)).second)
        draft_.refuse(ErrorKind::kInvalid, "the column name '{}' is empty or used twice. Rename the column.",
                      field.name);
      if (field.type.kind == TypeKind::kInt8 || field.type.kind == TypeKind::kInt16) field.type = {TypeKind::kInt32};
      const Field* old = olds.emplace_back(old_fields != nullptr ? find_old(*old_fields, field) : nullptr);
      const FieldId id = old != nullptr ? old->id : FieldId{++definition_.last_column_id};
      draft_.give_id(field, id);
      field.stored_id = static_cast<int32_t>(id);
      field.stored_name = field.name;
      if (old == nullptr && old_fields != nullptr && is_struct && draft_.keeps_rows) check_addable(field);
    }
    for (size_t i = 0; i < fields.size(); ++i) adapt_field(fields[i], olds[i]);
  }

  void adapt_field(Field& field, const Field* old) {
    Type& type = field.type;
    if (old != nullptr && draft_.keeps_rows) check_evolution(*old, field);
    if (old == nullptr || old->type != type) check_type(field);
    adapt_default(field, draft_.original != nullptr ? old : nullptr);
    if (!type.is_nested()) return;
    name_parts(type);
    const bool has_old_children = old != nullptr && old->type.kind == type.kind;
    adapt_fields(type.children, has_old_children ? &old->type.children : nullptr, type.kind == TypeKind::kStruct);
  }

  void require_version_3(const std::string& what) const {
    if (definition_.format_version >= 3) return;
    draft_.refuse(ErrorKind::kUnsupported, "{} needs format version 3. Set the property 'format-version' to '3'.",
                  what);
  }

  void check_type(const Field& field) const {
    const Type& type = field.type;
    if (type.kind == TypeKind::kVariant || type.kind == TypeKind::kVoid || type.is_in_nanoseconds())
      require_version_3(format_text("the type {} of '{}'", to_string(type), field.name));
    draft_.check_identity(field, field.name);
  }

  void check_addable(const Field& field) const {
    if (!is_null(field.initial_default)) {
      require_version_3(format_text("a default for the existing rows of '{}'", field.name));
      return;
    }
    if (field.nullable && !field.generated_as && !field.identity) return;
    draft_.refuse(ErrorKind::kUnsupported,
                  "'{}' cannot be added {}, as existing rows hold NULL in it. Add a plain column, fill it with UPDATE, "
                  "and then use ALTER COLUMN.",
                  field.name, field.nullable ? "as a generated or identity column" : "NOT NULL");
  }

  void check_evolution(const Field& old, const Field& field) const {
    const bool is_same = old.type.is_nested() ? old.type.kind == field.type.kind : old.type == field.type;
    if (!is_same && !is_promotion(old.type, field.type)) {
      const bool is_rescaled = old.type.kind == field.type.kind && old.type.scale != field.type.scale;
      draft_.refuse(
          ErrorKind::kUnsupported,
          "Iceberg cannot change '{}' from {} to {}{}. Rewrite the table with CREATE OR REPLACE TABLE ... AS SELECT.",
          field.name, to_string(old.type), to_string(field.type),
          is_rescaled ? ", since it forbids a change of scale" : "");
    }
    if (old.nullable && !field.nullable && is_null(field.initial_default) && may_be_missing_from_a_file(field)) {
      draft_.refuse(ErrorKind::kUnsupported,
                    "'{}' cannot become NOT NULL while some files may be older than it, or Spark could not read them. "
                    "Run OPTIMIZE first.",
                    field.name);
    }
  }

  bool may_be_missing_from_a_file(const Field& field) const {
    const auto has_field = [&](const SchemaRecord& record) { return record.schema.find(field.id) != nullptr; };
    if (std::ranges::all_of(definition_.schemas, has_field)) return false;
    Table& table = draft_.owner;
    const StatePtr state = table.refresh();
    const SnapshotRecordPtr head = state ? state->document->head_of(kMainBranch) : nullptr;
    if (!head) return false;
    const Field* leaf = &field;
    while (leaf->type.is_nested()) leaf = &leaf->type.children.front();
    const ManifestListPtr list = table.manifest_list(*state, *head);
    for (const ManifestFile& listed : *list) {
      if (listed.holds_deletes) continue;
      const ManifestPtr manifest = table.manifest(*state, listed);
      for (const ManifestEntry& entry : manifest->entries) {
        if (!entry.is_live() || entry.file.metrics.count(Metrics::Map::kValueCounts, leaf->id)) continue;
        const SnapshotRecordPtr writer = state->document->find_snapshot(entry.snapshot_id);
        if (!writer || !writer->schema_id || !has_field(definition_.schema(*writer->schema_id))) return true;
      }
    }
    return false;
  }

  void adapt_default(Field& field, const Field* old) const {
    if (old != nullptr && old->write_default == field.write_default) return;
    draft_.check_variant(field);
    field.native.erase(kWriteDefaultKey);
    if (definition_.format_version < 3) return;
    if (old == nullptr && !is_null(field.initial_default))
      field.native[kInitialDefaultKey] = value_to_json(field.initial_default, field.type);
    if (const auto value = field.write_default ? literal_value(*field.write_default, field.type) : std::nullopt)
      field.native[kWriteDefaultKey] = value_to_json(*value, field.type);
  }

  Draft& draft_;
  Definition& definition_;
};

}  // namespace

void adapt_schema(Draft& draft) { SchemaAdapter(draft).adapt(); }

}  // namespace lakelet::iceberg
