#include "engine/changes/past_columns.h"

#include <algorithm>

#include "model/error.h"
#include "model/index_properties.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

constexpr FieldId kNoField{-1};

std::optional<size_t> stored_among(const std::vector<Field>& fields, const Field& wanted, FieldMatching matching) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (matching == FieldMatching::kByStoredId ? wanted.stored_id && fields[i].stored_id == wanted.stored_id
                                               : equals_ignoring_case(fields[i].stored_name, wanted.stored_name)) {
      return i;
    }
  }
  return std::nullopt;
}

void follow(std::vector<Field>& columns, const std::vector<Field>& later, const std::vector<Field>& earlier,
            FieldMatching matching, ColumnDescent descent) {
  for (Field& column : columns) {
    const std::optional<size_t> now = stored_among(later, column, matching);
    const std::optional<size_t> then =
        descent == ColumnDescent::kByPosition ? now : position_among(earlier, now ? later[*now].name : column.name);
    if (!then || *then >= earlier.size()) {
      column.stored_name = "\x1f" + column.name;
      column.stored_id.reset();
      column.mapped_names.clear();
      continue;
    }
    const Field& stored = earlier[*then];
    follow(column.type.children, now ? later[*now].type.children : std::vector<Field>(), stored.type.children, matching,
           descent);
    column.stored_name = stored.stored_name;
    column.stored_id = stored.stored_id;
    column.mapped_names = stored.mapped_names;
  }
}

bool fits(const Type& stored, const Type& wanted, const FileLayout& layout) {
  if (stored.kind == TypeKind::kVoid) return true;
  if (!stored.is_nested() && !wanted.is_nested()) {
    const bool is_loose = wanted.kind == TypeKind::kString || (wanted.is_floating() && stored.is_integer());
    return stored == wanted || widens_to(stored, wanted) || (is_loose && layout.allows_loose_promotions);
  }
  if (stored.kind != wanted.kind) return false;
  for (size_t i = 0; i < wanted.children.size(); ++i) {
    const Field& child = wanted.children[i];
    const std::optional<size_t> place =
        stored.kind == TypeKind::kStruct ? stored_among(stored.children, child, layout.matching) : i;
    if (place && !fits(stored.children[*place].type, child.type, layout)) return false;
  }
  return true;
}

// The field among `columns` that reads the field `id` of `past`, or nullptr.
const Field* reader_of(FieldId id, const TableMetadata& past, const Schema& columns) {
  const std::vector<Field>* level = &columns.fields;
  const Field* found = nullptr;
  FieldPath path;
  for (const std::string& name : past.schema.path_of(id)) {
    path.push_back(name);
    const std::optional<size_t> place = stored_among(*level, *past.schema.find(path), past.layout.matching);
    if (!place) return nullptr;
    found = &(*level)[*place];
    level = &found->type.children;
  }
  return found;
}

}  // namespace

void PastColumns::step_back(const TableMetadata& later, const TableMetadata& earlier, ColumnDescent descent) {
  if (descent != ColumnDescent::kByStoredField)
    follow(columns_.fields, later.schema.fields, earlier.schema.fields, later.layout.matching, descent);
}

TableMetadata PastColumns::for_files_of(const TableMetadata& past) const {
  TableMetadata reading{.schema = columns_,
                        .partition_specs = past.partition_specs,
                        .properties = past.properties,
                        .layout = past.layout,
                        .rules = past.rules,
                        .native = past.native};
  reading.properties[index::kEnabledProperty] = "false";
  bool shares_a_column = false;
  auto spare_id = static_cast<int32_t>(columns_.highest_id());
  for (const Field& stored : past.schema.fields) {
    const Field* column = reader_of(stored.id, past, columns_);
    shares_a_column = shares_a_column || column != nullptr;
    if (column != nullptr && !fits(stored.type, column->type, past.layout)) {
      fail(ErrorKind::kUnsupported,
           R"(Cannot read these changes of table {}: the type of "{}" changes from {} to {} among them. Read those )"
           "before and after that commit apart",
           label_, column->name, to_string(stored.type), to_string(column->type));
    }
    // Logs may merge by a column that is gone.
    if (column == nullptr && past.layout.groups && !columns_.position_of(stored.name)) {
      reading.schema.fields.push_back(stored);
      reading.schema.fields.back().id = FieldId{++spare_id};
    }
  }
  if (!shares_a_column) {
    fail(ErrorKind::kUnsupported,
         "Cannot read these changes of table {}: it was replaced among them, and kept none of its columns. Read those "
         "before and after that commit apart",
         label_);
  }
  for (PartitionSpec& spec : reading.partition_specs) {
    for (PartitionField& part : spec.fields) {
      const Field* column = reader_of(part.source, past, columns_);
      const Type* type = column != nullptr ? &past.schema.find(part.source)->type : nullptr;
      const bool is_identity = part.transform.kind == TransformKind::kIdentity;
      const bool tells = type != nullptr && (*type == column->type || (is_identity && widens_to(*type, column->type)));
      part.source = tells ? column->id : kNoField;
    }
  }
  return reading;
}

bool reads_alike(const TableMetadata& left, const TableMetadata& right) {
  const auto row_ids = [](const TableMetadata& table) {
    return table.rules.row_lineage ? std::optional(table.rules.row_lineage->row_id) : std::nullopt;
  };
  return left.schema == right.schema && left.partition_specs == right.partition_specs &&
         left.layout.matching == right.layout.matching && row_ids(left) == row_ids(right);
}

void widen_partition(Partition& partition, const TableMetadata& past, const TableMetadata& reading) {
  for (size_t i = 0; i < partition.values.size(); ++i) {
    const Field* to = reading.schema.find(reading.spec(partition.spec_id).fields.at(i).source);
    if (to == nullptr || is_null(partition.values[i])) continue;
    const Type& from = past.schema.find(past.spec(partition.spec_id).fields[i].source)->type;
    if (from != to->type) partition.values[i] = widen(partition.values[i], from, to->type).value_or(Scalar{});
  }
}

}  // namespace lakelet::engine
