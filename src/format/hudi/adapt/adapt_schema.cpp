#include <algorithm>
#include <set>
#include <utility>

#include "format/hudi/adapt/draft.h"
#include "format/hudi/keys/time_fields.h"
#include "format/hudi/metadata/avro_schema.h"
#include "model/text.h"

namespace lakelet::hudi {
namespace {

// Those that Spark applies to older base files and logs as it reads them.
bool is_allowed_widening(const Type& from, const Type& to) {
  if (from.kind == TypeKind::kInt32) return to.kind == TypeKind::kInt64 || to.kind == TypeKind::kDouble;
  if (from.kind == TypeKind::kDecimal) return to.kind == TypeKind::kDecimal && widens_to(from, to);
  return from.kind == TypeKind::kFloat && to.kind == TypeKind::kDouble;
}

class SchemaAdapter {
 public:
  explicit SchemaAdapter(Draft& draft) : draft_(draft), folder_(draft.folder) {}

  void adapt() {
    TableMetadata& table = draft_.table;
    for (const Field& column : table.schema.fields) {
      const std::string name = to_lower(column.name);
      if (std::ranges::count(kMetaColumns, name) > 0 || name == "_hoodie_operation")
        folder_.refuse(ErrorKind::kInvalid, "Hudi reserves the column name '{}'. Rename the column.", column.name);
    }
    adapt_struct(table.schema.fields, draft_.original != nullptr ? &draft_.original->schema.fields : nullptr, "");
    draft_.use_final_ids_for_keys();
    for (SortField& key : table.sort_order) key.source = draft_.final_id(key.source);
    for (PartitionField& part : table.partition_specs.back().fields) part.source = draft_.final_id(part.source);
  }

 private:
  // `old_fields` is nullptr for a struct that is new itself.
  void adapt_struct(std::vector<Field>& fields, const std::vector<Field>* old_fields, const std::string& prefix) {
    draft_.check_not_empty(fields);
    const bool has_stored_values = old_fields != nullptr && draft_.keeps_rows;
    for (size_t i = 0; old_fields != nullptr && i < old_fields->size(); ++i) {
      const Field& old = (*old_fields)[i];
      if (std::ranges::count(fields, old.id, &Field::id) == 0) note_dropped(prefix + old.name);
    }
    std::set<std::string> names;
    for (Field& field : fields) {
      const std::string path = prefix + field.name;
      if (!names.insert(to_lower(field.name)).second)
        folder_.refuse(ErrorKind::kInvalid, "the column name '{}' is used twice. Rename the column.", path);
      const Field* old = nullptr;
      if (old_fields != nullptr) {
        if (const auto found = std::ranges::find(*old_fields, field.id, &Field::id); found != old_fields->end())
          old = &*found;
      }
      if (old == nullptr || old->name != field.name) check_name(field, path);
      if (has_stored_values && old == nullptr) check_addable(field, path);
      if (old != nullptr && old->name != field.name) check_renaming(prefix + old->name, !prefix.empty());
      adapt_field(field, old, path);
      draft_.check_identity(field, path);
    }
  }

  // Files are read by name, so only a commit that replaces them all can give a column another.
  void check_renaming(const std::string& path, bool is_nested) const {
    const std::string_view role = role_of(path);
    if (role.empty() && !is_nested && !draft_.keeps_rows) return;
    folder_.refuse(
        ErrorKind::kUnsupported, "Hudi cannot rename the {} '{}'{}. Use CREATE OR REPLACE TABLE ... AS SELECT.",
        is_nested ? "nested field" : "column", path, role.empty() ? "" : format_text(", which its {} uses", role));
  }

  void note_dropped(const std::string& path) {
    if (const std::string_view role = role_of(path); !role.empty())
      folder_.refuse(ErrorKind::kInvalid, "the column '{}' cannot be dropped, because its {} uses it.", path, role);
    if (draft_.keeps_rows) draft_.lineage.dropped.insert(to_lower(path));
  }

  // The model does not show every such use in another engine's table.
  std::string_view role_of(const std::string& path) const {
    const TableConfig& config = stored_form_of(*draft_.current).config;
    const auto uses = [&](const std::string& name) {
      return equals_ignoring_case(name, path) || name.starts_with(path + ".");
    };
    if (std::ranges::any_of(config.key_fields, uses)) return "record key";
    if (std::ranges::any_of(config.partition_fields, uses)) return "partitioning";
    if (std::ranges::any_of(time_fields_of(config.properties), uses, &TimeField::source)) return "partitioning";
    return std::ranges::any_of(config.ordering_fields, uses) ? "ordering" : "";
  }

  void check_name(const Field& field, const std::string& path) const {
    if (is_avro_name(field.name)) return;
    folder_.refuse(ErrorKind::kUnsupported,
                   "Hudi cannot name a column '{}', since its schemas are Avro's. Use ASCII letters, digits and "
                   "underscores, and no digit first.",
                   path);
  }

  void check_addable(const Field& field, const std::string& path) const {
    if (draft_.lineage.dropped.contains(to_lower(path))) {
      folder_.refuse(
          ErrorKind::kUnsupported,
          "Hudi cannot add the column '{}', since its files are read by name and hold the values of a dropped "
          "one. Choose another name, or use CREATE OR REPLACE TABLE ... AS SELECT.",
          path);
    }
    draft_.check_nulls_suit(field, path, "Hudi");
  }

  void adapt_field(Field& field, const Field* old, const std::string& path) {
    const FieldId id = old != nullptr ? old->id : FieldId{++draft_.lineage.last_field_id};
    draft_.give_id(field, id);
    Type& type = field.type;
    const bool is_retyped = old == nullptr || old->type.kind != type.kind || (!type.is_nested() && old->type != type);
    if (is_retyped) substitute(type, path);
    if (is_retyped && old != nullptr && old->type != type) check_widening(old->type, type, path);
    const std::vector<Field>* old_children = is_retyped ? nullptr : &old->type.children;
    if (type.kind == TypeKind::kStruct) {
      adapt_struct(type.children, old_children, path + ".");
    } else if (type.is_nested()) {
      adapt_parts(type, old_children, path);
    }
  }

  void adapt_parts(Type& type, const std::vector<Field>* old_parts, const std::string& path) {
    name_parts(type);
    for (size_t i = 0; i < type.children.size(); ++i) {
      Field& part = type.children[i];
      adapt_field(part, old_parts != nullptr ? &old_parts->at(i) : nullptr, path + "." + part.name);
      if (part.name != "key" || part.type.kind == TypeKind::kString) continue;
      folder_.refuse(ErrorKind::kUnsupported,
                     "Hudi has no map with keys of type {} for '{}'. Cast the keys to VARCHAR.", to_string(part.type),
                     path);
    }
  }

  void substitute(Type& type, const std::string& path) const {
    if (type.kind == TypeKind::kInt8 || type.kind == TypeKind::kInt16) type = {.kind = TypeKind::kInt32};
    if (type.kind == TypeKind::kUuid) type = {.kind = TypeKind::kString};
    if (type.kind == TypeKind::kFixed) type = {.kind = TypeKind::kBinary};
    if (type.kind == TypeKind::kTime || type.is_in_nanoseconds() || type.kind == TypeKind::kVariant ||
        type.kind == TypeKind::kVoid) {
      folder_.refuse(ErrorKind::kUnsupported,
                     "Hudi has no type {} for '{}'. Cast it to TIMESTAMP, TIMESTAMPTZ or VARCHAR.", to_string(type),
                     path);
    }
  }

  void check_widening(const Type& from, const Type& to, const std::string& path) const {
    const std::string_view role = role_of(path);
    // Keys and folders are spelled alike for both integers, but logs' ordering values of two types do not compare.
    const bool suits_role = role.empty() || (to.is_integer() && role != "ordering");
    if (is_allowed_widening(from, to) && suits_role) return;
    folder_.refuse(
        ErrorKind::kUnsupported,
        "Hudi cannot change '{}'{} from {} to {}. Rewrite the table with CREATE OR REPLACE TABLE ... AS SELECT.", path,
        suits_role ? "" : format_text(", which its {} uses,", role), to_string(from), to_string(to));
  }

  Draft& draft_;
  const TableFolder& folder_;
};

}  // namespace

void adapt_schema(Draft& draft) { SchemaAdapter(draft).adapt(); }

}  // namespace lakelet::hudi
