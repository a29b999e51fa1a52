#include <algorithm>
#include <set>

#include "format/delta/adapt/draft.h"
#include "format/stored_columns.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::delta {
namespace {

// Parquet writers of the past refused these in names, so Spark allows them only with column mapping.
constexpr std::string_view kOddCharacters = " ,;{}()\n\t=";

const Field* find_by_id(const std::vector<Field>& fields, FieldId id) {
  const auto found = std::ranges::find(fields, id, &Field::id);
  return found == fields.end() ? nullptr : &*found;
}

bool is_part(const Field& field) { return static_cast<int32_t>(field.id) >= kFirstPartId; }

// Why stored names must differ from names, or empty if they need not.
std::string reason_for_mapping(const Draft& draft) {
  std::string reason;
  for_each_field(draft.table.schema, [&](const Field& field, const FieldPath&, bool) {
    const Field* old = draft.original != nullptr ? draft.original->schema.find(field.id) : nullptr;
    if (old != nullptr && (old->name == field.name || is_part(*old))) return;
    if (old != nullptr && draft.keeps_rows) reason = format_text("renaming '{}'", old->name);
    if (field.name.find_first_of(kOddCharacters) != std::string::npos)
      reason = format_text("the name '{}'", field.name);
  });
  if (!draft.keeps_rows) return reason;
  for_each_field(draft.current->schema, [&](const Field& old, const FieldPath&, bool) {
    if (!is_part(old) && draft.table.schema.find(old.id) == nullptr) reason = format_text("dropping '{}'", old.name);
  });
  return reason;
}

ColumnMapping choose_mapping(Draft& draft) {
  const ColumnMapping before =
      draft.current != nullptr ? definition_of(*draft.current).mapping() : ColumnMapping::kNone;
  ColumnMapping mapping = before;
  const bool is_chosen = draft.changes(property::kMappingMode);
  if (is_chosen) {
    const std::string_view mode = text_of(draft.table.properties, property::kMappingMode);
    mapping = mode == "id" ? ColumnMapping::kById : ColumnMapping::kNone;
    if (mode == "name") mapping = ColumnMapping::kByName;
  }
  if (const std::string reason = mapping == ColumnMapping::kNone ? reason_for_mapping(draft) : ""; !reason.empty()) {
    if (is_chosen)
      draft.folder.refuse(ErrorKind::kInvalid, "{} needs column mapping. Leave '{}' out.", reason,
                          property::kMappingMode);
    mapping = ColumnMapping::kByName;
  }
  if (draft.keeps_rows && mapping != before && (before != ColumnMapping::kNone || mapping != ColumnMapping::kByName)) {
    draft.folder.refuse(
        ErrorKind::kUnsupported,
        "the column mapping of existing rows can change only from none to name. Use CREATE OR REPLACE TABLE.");
  }
  if (mapping != ColumnMapping::kNone) {
    draft.table.properties[property::kMappingMode] = mapping == ColumnMapping::kById ? "id" : "name";
    draft.protocol.add(feature::kColumnMapping);
  } else if (!is_chosen && text_of(draft.table.properties, property::kMappingMode) != "none") {
    // A mode that the protocol did not support must not come alive when the protocol rises.
    draft.table.properties.erase(property::kMappingMode);
  }
  return mapping;
}

class SchemaAdapter {
 public:
  explicit SchemaAdapter(Draft& draft) : draft_(draft), is_mapped_(choose_mapping(draft) != ColumnMapping::kNone) {
    highest_id_ = static_cast<int32_t>(integer_of(draft.table.properties, property::kMaxColumnId).value_or(0));
    if (draft.current == nullptr) return;
    for_each_field(draft.current->schema, [&](const Field& field, const FieldPath&, bool) {
      int32_t& highest = is_part(field) ? highest_part_id_ : highest_id_;
      highest = std::max(highest, static_cast<int32_t>(field.id));
    });
  }

  void adapt() {
    TableMetadata& table = draft_.table;
    adapt_struct(table.schema.fields, draft_.original != nullptr ? &draft_.original->schema.fields : nullptr);
    number_parts(table.schema.fields);
    if (is_mapped_) table.properties[property::kMaxColumnId] = std::to_string(highest_id_);
    draft_.use_final_ids_for_keys();
    for (PartitionField& part : table.partition_specs.back().fields) {
      part.source = draft_.final_id(part.source);
      part.name = table.schema.find(part.source)->name;
    }
  }

 private:
  // `old_fields` is nullptr for a struct that is new itself.
  void adapt_struct(std::vector<Field>& fields, const std::vector<Field>* old_fields) {
    draft_.check_not_empty(fields);
    std::set<std::string> names;
    for (Field& field : fields) {
      if (field.name.empty() || !names.insert(to_lower(field.name)).second) {
        draft_.folder.refuse(ErrorKind::kInvalid, "the column name '{}' is empty or used twice. Rename the column.",
                             field.name);
      }
      const Field* old = old_fields != nullptr ? find_by_id(*old_fields, field.id) : nullptr;
      if (old == nullptr && old_fields != nullptr && draft_.keeps_rows)
        draft_.check_nulls_suit(field, field.name, "Delta");
      field.initial_default = Scalar();
      identify(field, old);
      adapt_type(field.type, old != nullptr ? &old->type : nullptr, field, "");
      add_features(field);
    }
  }

  void identify(Field& field, const Field* old) {
    const FieldId id = old != nullptr ? old->id : FieldId{++highest_id_};
    draft_.give_id(field, id);
    field.stored_id = is_mapped_ ? std::optional(static_cast<int32_t>(id)) : std::nullopt;
    // A new table may adopt files, which have their columns under these names.
    if (!is_mapped_ || (draft_.current == nullptr && !field.mapped_names.empty())) {
      field.stored_name = field.name;
    } else {
      field.stored_name =
          old != nullptr ? old->stored_name : "col-" + draft_.folder.services.environment->random_uuid();
    }
    if (old != nullptr && old->name != field.name && invariant_of(field)) {
      draft_.folder.refuse(ErrorKind::kUnsupported, "'{}' has an invariant that names it. Keep its name.", old->name);
    }
  }

  // `owner` is the nearest struct field, and `part_path` leads from it to `type` through lists and maps.
  void adapt_type(Type& type, const Type* old, Field& owner, const std::string& part_path) {
    if (type.kind == TypeKind::kUuid) type = {.kind = TypeKind::kString};
    if (type.kind == TypeKind::kFixed) type = {.kind = TypeKind::kBinary};
    if (old != nullptr && (old->kind == TypeKind::kVoid || (!draft_.keeps_rows && old->kind != type.kind)))
      old = nullptr;
    if (!type.is_nested()) add_features(type, owner);
    if (old != nullptr && draft_.keeps_rows && (old->kind != type.kind || (!type.is_nested() && *old != type))) {
      widen(owner, {*old, type, part_path});
    }
    if (type.kind == TypeKind::kStruct) {
      adapt_struct(type.children, old != nullptr ? &old->children : nullptr);
    } else if (type.is_nested()) {
      adapt_parts(type, old, owner, part_path);
    }
  }

  void adapt_parts(Type& type, const Type* old, Field& owner, const std::string& part_path) {
    name_parts(type);
    for (size_t position = 0; position < type.children.size(); ++position) {
      Field& part = type.children[position];
      const Field* old_part = old != nullptr ? &old->children[position] : nullptr;
      part.id = old_part != nullptr ? old_part->id : FieldId{++highest_part_id_};
      part.stored_name = part.name;
      part.stored_id.reset();
      adapt_type(part.type, old_part != nullptr ? &old_part->type : nullptr, owner,
                 part_path.empty() ? part.name : part_path + "." + part.name);
    }
  }

  void widen(Field& owner, const TypeChange& change) {
    if (!is_allowed_widening(change.from, change.to)) {
      draft_.folder.refuse(
          ErrorKind::kUnsupported,
          "Delta cannot change '{}' from {} to {}. Rewrite the table with CREATE OR REPLACE TABLE ... AS SELECT.",
          owner.name, to_string(change.from), to_string(change.to));
    }
    if (!flag_of(draft_.table.properties, property::kTypeWidening, true)) {
      draft_.folder.refuse(ErrorKind::kInvalid, "'{}' cannot be widened while '{}' is false. Set it to true.",
                           owner.name, property::kTypeWidening);
    }
    draft_.table.properties[property::kTypeWidening] = "true";
    draft_.protocol.add(feature::kTypeWidening);
    record_type_change(owner, change);
  }

  void add_features(const Type& primitive, const Field& owner) {
    if (type_name(primitive).empty()) {
      draft_.folder.refuse(ErrorKind::kUnsupported,
                           "Delta has no type {} for '{}'. Cast it to TIMESTAMP, TIMESTAMPTZ or VARCHAR.",
                           to_string(primitive), owner.name);
    }
    if (primitive.kind == TypeKind::kTimestamp) draft_.protocol.add(feature::kTimestampNtz);
    if (primitive.kind == TypeKind::kVariant) draft_.protocol.add(feature::kVariantType);
  }

  void add_features(const Field& field) {
    draft_.check_identity(field, field.name);
    draft_.check_variant(field);
    if (!field.nullable) draft_.protocol.add(feature::kInvariants);
    if (field.generated_as) draft_.protocol.add(feature::kGeneratedColumns);
    if (field.identity) draft_.protocol.add(feature::kIdentityColumns);
    if (field.write_default) draft_.protocol.add(feature::kColumnDefaults);
  }

  Draft& draft_;
  bool is_mapped_;
  int32_t highest_id_ = 0;
  int32_t highest_part_id_ = kFirstPartId - 1;
};

}  // namespace

void adapt_schema(Draft& draft) { SchemaAdapter(draft).adapt(); }

}  // namespace lakelet::delta
