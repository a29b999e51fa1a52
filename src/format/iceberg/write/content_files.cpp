#include "format/iceberg/write/content_files.h"

#include <algorithm>
#include <array>
#include <map>

#include "codec/parquet/bounds.h"
#include "codec/parquet/encoder.h"
#include "codec/puffin.h"
#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/face/face.h"
#include "format/iceberg/metadata/values.h"
#include "model/code_points.h"
#include "model/column_builder.h"
#include "model/error.h"
#include "model/parallel.h"
#include "storage/location.h"

namespace lakelet::iceberg {
namespace {

constexpr int64_t kDefaultMetricsColumns = 100;
constexpr size_t kPositionsPerBatch = 2048;
constexpr int64_t kPositionsPerRowGroup = int64_t{1} << 20;
// Writing a small file is mostly waiting for the disk or the object store.
constexpr size_t kFilesPerWriter = 4;
constexpr size_t kMostWriters = 8;

struct MeasuredColumn {
  Type type;
  MetricsMode mode;
};
using MeasuredColumns = std::map<FieldId, MeasuredColumn>;

class MetricsRules {
 public:
  explicit MetricsRules(const Definition& definition)
      : properties_(definition.properties),
        order_(definition.sort_order(definition.default_sort_order_id)),
        chosen_(parse_metrics_mode(text_of(properties_, property::kMetricsMode))),
        inferred_left_(integer_of(properties_, property::kMetricsColumns).value_or(kDefaultMetricsColumns)) {
    add(definition.current_schema().schema.fields, property::kColumnMetricsPrefix);
  }

  Metrics measure(const DataFile& file) const {
    std::vector<ColumnMetrics> metrics;
    for (const auto& [id, statistics] : file.statistics.columns) {
      const auto column = columns_.find(id);
      if (column == columns_.end() || !column->second.mode.has_counts) continue;
      // Java orders UUIDs as signed numbers and others as bytes, so no range is right for both.
      const bool has_bounds = column->second.type.kind != TypeKind::kUuid || statistics.lower == statistics.upper;
      const auto bound_at = [&](const Scalar& value, parquet::Side side) {
        return has_bounds ? bound(value, column->second, side) : std::nullopt;
      };
      metrics.push_back({.id = id,
                         .size_bytes = statistics.stored_bytes,
                         .value_count = file.row_count,
                         .null_count = statistics.null_count,
                         .nan_count = column->second.type.is_floating() ? statistics.nan_count : std::nullopt,
                         .lower = bound_at(statistics.lower, parquet::Side::kLower),
                         .upper = bound_at(statistics.upper, parquet::Side::kUpper)});
    }
    return Metrics(metrics);
  }

 private:
  // As in Iceberg's own library, top-level columns come first in a table that has too many.
  void add(const std::vector<Field>& fields, const std::string& prefix) {
    for (const Field& field : fields) {
      if (field.type.is_nested()) continue;
      MetricsMode mode = chosen_.value_or(inferred_left_-- > 0 ? MetricsMode{} : MetricsMode{false, 0});
      const auto sorts_by_it = [&](const OrderField& sorted) { return sorted.of.source == field.id; };
      if (mode.bound_length == 0 && std::ranges::any_of(order_.fields, sorts_by_it)) mode = {};
      columns_[field.id] = {field.type, parse_metrics_mode(text_of(properties_, prefix + field.name)).value_or(mode)};
    }
    for (const Field& field : fields) {
      if (field.type.kind == TypeKind::kStruct) add(field.type.children, prefix + field.name + ".");
    }
  }

  static std::optional<std::string> bound(const Scalar& value, const MeasuredColumn& column, parquet::Side side) {
    const size_t length = column.mode.bound_length;
    if (is_null(value) || length == 0) return std::nullopt;
    // The model does not tell the two zeros apart, and Iceberg does.
    if (value == Scalar(0.0)) return value_to_bytes(side == parquet::Side::kLower ? -0.0 : 0.0, column.type);
    std::string bytes = value_to_bytes(value, column.type);
    const bool is_text = column.type.kind == TypeKind::kString;
    if (!is_text && column.type.kind != TypeKind::kBinary) return bytes;
    const size_t kept = is_text ? prefix_bytes(bytes, length) : length;
    if (kept >= bytes.size()) return bytes;
    return side == parquet::Side::kLower ? bytes.substr(0, kept) : parquet::round_up(bytes, kept, is_text);
  }

  const Properties& properties_;
  const OrderRecord& order_;
  std::optional<MetricsMode> chosen_;
  int64_t inferred_left_;
  MeasuredColumns columns_;
};

Schema position_delete_schema() {
  const auto column = [](FieldId id, const char* name, TypeKind kind) {
    return Field{.id = id,
                 .name = name,
                 .type = {kind},
                 .nullable = false,
                 .stored_name = name,
                 .stored_id = static_cast<int32_t>(id)};
  };
  return {{column(kDeletedPathField, "file_path", TypeKind::kString),
           column(kDeletedPositionField, "pos", TypeKind::kInt64)}};
}

ContentFile deletes_of(const Deletion& deletion) {
  return {.content = Content::kPositionDeletes,
          .partition = deletion.partition,
          .record_count = deletion.positions->size(),
          .referenced_data_file = deletion.data_file};
}

ContentFile write_position_file(ObjectStore& store, const Definition& definition, const std::string& path,
                                const Deletion& deletion) {
  const Schema schema = position_delete_schema();
  const Compression codec = parse_codec(text_of(definition.properties, property::kCodec)).value_or(Compression::kZstd);
  const auto file_schema = parquet::make_file_schema(schema, {.compression = codec});
  parquet::FileWriter writer(file_schema, store, path);
  parquet::RowGroupEncoder encoder(file_schema);
  const StringRef target(deletion.data_file);
  const std::array<uint32_t, kPositionsPerBatch> first_slot{};
  std::array<uint32_t, kPositionsPerBatch> offsets{};
  std::array<int64_t, kPositionsPerBatch> positions{};
  const int64_t highest = deletion.positions->highest();
  int64_t lowest = highest;
  for (int64_t first = 0; first <= highest; first += kPositionsPerBatch) {
    const size_t count = deletion.positions->select_present(first, kPositionsPerBatch, offsets.data());
    if (count == 0) continue;
    for (size_t i = 0; i < count; ++i) positions[i] = first + offsets[i];
    lowest = std::min(lowest, positions[0]);
    if (encoder.rows() >= kPositionsPerRowGroup) writer.append(encoder.finish());
    encoder.append({count, {{.values = &target, .selection = first_slot.data()}, {.values = positions.data()}}});
  }
  writer.append(encoder.finish());

  ContentFile file = deletes_of(deletion);
  file.path = stored_path(definition, path);
  file.size_bytes = writer.finish().size_bytes;
  // Readers that know no `referenced_data_file` tell the one data file from whole, equal bounds.
  const Type& position_type = schema.fields[1].type;
  file.metrics = Metrics(std::array{
      ColumnMetrics{.id = kDeletedPathField,
                    .value_count = file.record_count,
                    .null_count = 0,
                    .lower = deletion.data_file,
                    .upper = deletion.data_file},
      ColumnMetrics{.id = kDeletedPositionField,
                    .value_count = file.record_count,
                    .null_count = 0,
                    .lower = value_to_bytes(lowest, position_type),
                    .upper = value_to_bytes(highest, position_type)},
  });
  return file;
}

std::vector<ContentFile> write_position_files(const Services& services, const Definition& definition, NewFiles& files,
                                              std::span<const Deletion> deletions) {
  // A face's files lie among its source's, where a search for Parquet files must not find them.
  const std::string_view suffix = is_face(definition) ? "-deletes" : "-deletes.parquet";
  std::vector<std::string> paths;
  for (const Deletion& deletion : deletions) {
    paths.push_back(new_data_path(*services.environment, definition, deletion.partition, suffix));
    files.add(paths.back(), NewFiles::Use::kEveryAttempt);
  }
  std::vector<ContentFile> written(paths.size());
  for_each_in_parallel(paths.size(), std::min(paths.size() / kFilesPerWriter, kMostWriters), [&](size_t i) {
    written[i] = write_position_file(*services.store, definition, paths[i], deletions[i]);
  });
  return written;
}

std::vector<ContentFile> write_vectors(const Services& services, const Definition& definition, NewFiles& files,
                                       std::span<const Deletion> deletions) {
  const std::string path =
      child_of(data_folder_of(definition), services.environment->random_uuid() + "-deletes.puffin");
  puffin::Writer writer;
  std::vector<ContentFile> vectors;
  for (const Deletion& deletion : deletions) {
    const puffin::Blob blob = writer.add_deletion_vector(deletion.data_file, *deletion.positions);
    ContentFile& vector = vectors.emplace_back(deletes_of(deletion));
    vector.format = FileFormat::kPuffin;
    vector.content_offset = blob.offset;
    vector.content_size = blob.length;
  }
  const std::string bytes = writer.finish();
  files.write(path, bytes, NewFiles::Use::kEveryAttempt);
  const std::string stored = stored_path(definition, path);
  for (ContentFile& vector : vectors) {
    vector.path = stored;
    vector.size_bytes = std::ssize(bytes);
  }
  return vectors;
}

FileFormat format_of(FileEncoding encoding) {
  if (encoding == FileEncoding::kParquet) return FileFormat::kParquet;
  return encoding == FileEncoding::kOrc ? FileFormat::kOrc : FileFormat::kAvro;
}

}  // namespace

std::vector<ContentFile> describe_data_files(const Definition& definition, std::span<const FileSlice> files) {
  const MetricsRules rules(definition);
  std::vector<ContentFile> described;
  described.reserve(files.size());
  for (const FileSlice& file : files) {
    if (!file.base.row_count)
      fail(ErrorKind::kInternal, "The new file {} came without a count of rows.", file.base.path);
    described.push_back({.format = format_of(file.base.encoding),
                         .path = stored_path(definition, file.base.path),
                         .partition = file.partition,
                         .record_count = *file.base.row_count,
                         .size_bytes = file.base.size_bytes,
                         .metrics = rules.measure(file.base),
                         .sort_order_id = file.is_sorted ? definition.default_sort_order_id : 0});
  }
  return described;
}

std::vector<ContentFile> write_deletions(const Services& services, const Definition& definition, NewFiles& files,
                                         std::span<const Deletion> deletions) {
  if (deletions.empty()) return {};
  if (definition.format_version < 2) fail(ErrorKind::kInternal, "A table of format version 1 was given deletes.");
  return definition.format_version == 2 ? write_position_files(services, definition, files, deletions)
                                        : write_vectors(services, definition, files, deletions);
}

}  // namespace lakelet::iceberg
