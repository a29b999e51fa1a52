#include "format/hudi/adapt/adapt.h"

#include <algorithm>

#include "codec/avro/schema.h"
#include "format/hudi/adapt/draft.h"
#include "format/hudi/adapt/properties.h"
#include "format/hudi/keys/time_fields.h"
#include "format/hudi/metadata/avro_schema.h"
#include "format/hudi/metadata/describe.h"
#include "format/hudi/write/writable.h"
#include "format/utf8.h"
#include "model/file_groups.h"

namespace lakelet::hudi {
namespace {

bool is_declared_alike(const Field& left, const Field& right) {
  const Type& type = left.type;
  return left.name == right.name && left.nullable == right.nullable && type.kind == right.type.kind &&
         type.precision == right.type.precision && type.scale == right.type.scale &&
         std::ranges::equal(type.children, right.type.children, is_declared_alike);
}

// A row that was since replaced may hold NULL, so a field that could stays so for Avro, and Lakelet alone enforces it.
void stay_nullable(std::vector<Field>& fields, const std::vector<Field>& earlier) {
  for (Field& field : fields) {
    const auto old = std::ranges::find(earlier, field.name, &Field::name);
    if (old == earlier.end()) continue;
    field.nullable = field.nullable || old->nullable;
    stay_nullable(field.type.children, old->type.children);
  }
}

// Leaves in `declared` the fields as the result has them.
std::string avro_schema_for(const Draft& draft, const Properties& config, Schema& declared) {
  const std::string& name = config.at("hoodie.table.name");
  if (draft.original == nullptr) return make_avro_schema(declared, name, "", {});
  const std::string& earlier = stored_form_of(*draft.original).avro_schema;
  const Schema before = declared_columns(draft.folder, earlier);
  if (draft.keeps_rows) stay_nullable(declared.fields, before.fields);
  std::vector<std::string> unchanged;
  for (const Field& column : declared.fields) {
    const auto old = std::ranges::find(before.fields, column.name, &Field::name);
    // The model may show a column in another type than it is stored in.
    const Field* shown = draft.original->schema.find(column.id);
    if (old != before.fields.end() && (is_declared_alike(column, *old) || (shown != nullptr && *shown == column)))
      unchanged.push_back(column.name);
  }
  std::string text = make_avro_schema(declared, name, earlier, unchanged);
  try {
    const avro::Schema parsed(text);
  } catch (const Error& error) {
    draft.folder.refuse(ErrorKind::kUnsupported, "its Avro schema cannot take this change ({}). Make it with Spark.",
                        error.what());
  }
  return text;
}

TableMetadata describe_checked(const TableFolder& folder, Properties config, const std::string& avro_schema,
                               const std::string& definition) {
  const auto is_text = [](const auto& entry) { return is_utf8(entry.first) && is_utf8(entry.second); };
  if (!is_utf8(definition) || !std::ranges::all_of(config, is_text))
    folder.refuse(ErrorKind::kInvalid, "a name or a property is not UTF-8. Correct it.");
  const TableConfig parsed = make_config(folder, std::move(config));
  check_writable(folder, parsed);
  return describe_table(folder, parsed, avro_schema, definition);
}

}  // namespace

TableMetadata adapt(const TableFolder& folder, const TableMetadata* current, TableMetadata wanted, bool replaces_rows) {
  if (current != nullptr) check_writable(folder, stored_form_of(*current).config);
  Draft draft{{current, std::move(wanted), replaces_rows, std::bind_front(&TableFolder::refuse_with, &folder)},
              folder,
              current != nullptr ? stored_form_of(*current).lineage : Lineage{}};
  if (!draft.keeps_rows) draft.lineage.dropped.clear();
  if (draft.original == nullptr) draft.lineage.has_global_key = true;
  read_native_keys(draft);
  adapt_schema(draft);
  Properties config = take_config(draft);

  Schema declared = draft.table.schema;
  for (const TimeField& time : time_fields_of(config)) {
    if (declared.position_of(time.column.name)) {
      folder.refuse(ErrorKind::kInvalid, "its partitioning needs the name '{}' for a column of its own. Use another.",
                    time.column.name);
    }
    declared.fields.push_back(time.column);
  }
  const std::string avro_schema = avro_schema_for(draft, config, declared);
  if (draft.original == nullptr) config["hoodie.table.create.schema"] = avro_schema;
  TableMetadata adapted =
      describe_checked(folder, std::move(config), avro_schema, format_definition(draft.table, declared, draft.lineage));
  if (!draft.keeps_rows) adapted.layout.groups->check_writable();
  return adapted;
}

TableMetadata adapt_restored(const TableFolder& folder, const TableMetadata& current, const TableMetadata& past) {
  const StoredForm& now = stored_form_of(current);
  const StoredForm& then = stored_form_of(past);
  check_writable(folder, now.config);
  Properties config = then.config.properties;
  carry_properties(kLayoutKeys, now.config.properties, config);
  // Copy-on-write readers skip the delta commits that wrote the files which stay.
  if (now.config.is_merge_on_read) config["hoodie.table.type"] = now.config.property("hoodie.table.type");

  TableMetadata table = past;
  std::erase_if(table.properties, [&](const auto& entry) { return then.config.properties.contains(entry.first); });
  if (const auto consent = current.properties.find(kDropMetadataTable); consent != current.properties.end())
    table.properties.insert_or_assign(consent->first, consent->second);
  keep_high_water_marks(current.schema, table.schema, &Field::name);
  Schema declared = table.schema;
  stay_nullable(declared.fields, declared_columns(folder, then.avro_schema).fields);
  Lineage lineage = then.lineage;
  lineage.last_field_id = std::max(lineage.last_field_id, now.lineage.last_field_id);
  return describe_checked(folder, std::move(config), then.avro_schema, format_definition(table, declared, lineage));
}

}  // namespace lakelet::hudi
