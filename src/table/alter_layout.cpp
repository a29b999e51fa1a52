#include "table/alter_layout.h"

#include <algorithm>
#include <utility>

#include "model/error.h"
#include "model/text.h"
#include "table/row_order.h"

namespace lakelet::alter {
namespace {

std::string name_of(const Transform& transform, const std::string& column) {
  if (transform.kind == TransformKind::kIdentity) return column;
  if (transform.kind == TransformKind::kTruncate) return column + "_trunc";
  const std::string call = to_string(transform, column);
  return column + "_" + call.substr(0, call.find('('));
}

// A name may hold dots of its own, so the longest that fits wins. Lists and maps are not entered.
const Field* find_dotted(const std::vector<Field>& fields, std::string_view name) {
  if (const auto position = position_among(fields, name)) return &fields[*position];
  for (size_t dot = name.rfind('.'); dot != std::string_view::npos && dot > 0; dot = name.rfind('.', dot - 1)) {
    const auto parent = position_among(fields, name.substr(0, dot));
    if (!parent || fields[*parent].type.kind != TypeKind::kStruct) continue;
    if (const Field* found = find_dotted(fields[*parent].type.children, name.substr(dot + 1))) return found;
  }
  return nullptr;
}

// `verb` is "partitioned" or "sorted".
FieldId source_of(const Schema& schema, const Term& term, std::string_view verb) {
  const auto& [column, transform] = term;
  const Field* field = find_dotted(schema.fields, column);
  if (field == nullptr) {
    fail(ErrorKind::kNotFound, "The table has no column '{}' outside lists and maps. DESCRIBE shows its columns.",
         column);
  }
  if (!applies_to(transform, field->type)) {
    fail(ErrorKind::kInvalid, "A table cannot be {} by {}, of type {}. Choose another column or transform.", verb,
         to_string(transform, column), to_string(field->type));
  }
  return field->id;
}

PartitionField partition_field(const Schema& schema, const Term& term) {
  const FieldId source = source_of(schema, term, "partitioned");
  return {.source = source, .transform = term.second, .name = name_of(term.second, join(schema.path_of(source), "."))};
}

void append_partition_field(std::vector<PartitionField>& fields, PartitionField added, const Term& term) {
  for (const PartitionField& field : fields) {
    if (field.source == added.source && field.transform == added.transform)
      fail(ErrorKind::kInvalid, "The partitioning would have {} twice.", to_string(term.second, term.first));
    if (!added.name.empty() && field.name == added.name && field.transform.kind != TransformKind::kVoid) {
      fail(ErrorKind::kInvalid,
           "The partitioning would have two fields named '{}'. Use ADD PARTITION FIELD ... AS name.", added.name);
    }
  }
  fields.push_back(std::move(added));
}

void erase_partition_field(const Schema& schema, std::vector<PartitionField>& fields, const Term& term) {
  const auto& [column, transform] = term;
  const Field* source = find_dotted(schema.fields, column);
  auto found = std::ranges::find_if(fields, [&](const PartitionField& field) {
    return source != nullptr && field.source == source->id && field.transform == transform;
  });
  if (found == fields.end() && transform.kind == TransformKind::kIdentity)
    found = std::ranges::find_if(fields, [&](const auto& field) { return equals_ignoring_case(field.name, column); });
  if (found == fields.end()) {
    std::vector<std::string> names;
    for (const PartitionField& field : fields) names.push_back(field.name);
    fail(ErrorKind::kNotFound, "The table has no partition field {}. It has {}.", to_string(transform, column),
         names.empty() ? "none" : join(names, ", "));
  }
  fields.erase(found);
}

// Existing files keep their spec, so a spec is never changed; an earlier one becomes the current again.
void make_current(TableMetadata& table, std::vector<PartitionField> fields) {
  PartitionSpec spec{.id = std::ranges::max(table.partition_specs, {}, &PartitionSpec::id).id + 1,
                     .fields = std::move(fields)};
  const auto earlier = std::ranges::find(table.partition_specs, spec.fields, &PartitionSpec::fields);
  if (earlier != table.partition_specs.end()) {
    spec.id = earlier->id;
    table.partition_specs.erase(earlier);
  }
  table.partition_specs.push_back(std::move(spec));
}

}  // namespace

void rename_partition_fields(TableMetadata& table, const Field& field, const std::string& name) {
  for (PartitionSpec& spec : table.partition_specs) {
    for (PartitionField& part : spec.fields) {
      if (part.source == field.id && part.name == name_of(part.transform, field.name)) {
        part.name = name_of(part.transform, name);
      }
    }
  }
}

void set_partitioning(TableMetadata& table, const std::vector<Term>& terms) {
  std::vector<PartitionField> fields;
  for (const Term& term : terms) append_partition_field(fields, partition_field(table.schema, term), term);
  make_current(table, std::move(fields));
}

void change_partitioning(TableMetadata& table, const std::optional<Term>& dropped, const std::optional<Term>& added,
                         const std::string& name) {
  std::vector<PartitionField> fields = table.current_spec().fields;
  if (dropped) erase_partition_field(table.schema, fields, *dropped);
  if (added) {
    PartitionField field = partition_field(table.schema, *added);
    field.name = name;
    append_partition_field(fields, std::move(field), *added);
  }
  make_current(table, std::move(fields));
}

void set_clustering(TableMetadata& table, const std::vector<std::string>& columns) {
  std::vector<SortField> keys;
  for (const std::string& column : columns)
    keys.push_back({.source = source_of(table.schema, {column, {}}, "clustered")});
  table.clustering.clear();
  for (const SortField& key : keys) table.clustering.push_back(key.source);
  if (!keys.empty()) make_row_order(table, RowOrder::Curve::kHilbert, std::move(keys));  // for its refusals
}

SortField sort_field(const Schema& schema, const Term& term, bool descending, bool nulls_first) {
  return {.source = source_of(schema, term, "sorted"),
          .transform = term.second,
          .descending = descending,
          .nulls_first = nulls_first};
}

}  // namespace lakelet::alter
