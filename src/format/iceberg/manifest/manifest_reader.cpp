#include "format/iceberg/manifest/manifest_reader.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "codec/avro/container.h"
#include "format/iceberg/manifest/avro_fields.h"
#include "format/iceberg/metadata/values.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

using avro::Decoder;
using avro::Kind;
using avro::Node;

// The field ids of the specification.
enum : int32_t {
  kStatus = 0,
  kSnapshotId = 1,
  kDataFile = 2,
  kSequenceNumber = 3,
  kFileSequenceNumber = 4,
  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kColumnSizes = 108,
  kValueCounts = 109,
  kNullCounts = 110,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kFileKey = 131,
  kSplitOffsets = 132,
  kContent = 134,
  kEqualityIds = 135,
  kNanCounts = 137,
  kSortOrderId = 140,
  kFirstRowId = 142,
  kReferencedDataFile = 143,
  kContentOffset = 144,
  kContentSize = 145,
};

FileFormat read_format(std::string_view name) {
  if (name == "PARQUET" || equals_ignoring_case(name, "parquet")) return FileFormat::kParquet;
  if (equals_ignoring_case(name, "puffin")) return FileFormat::kPuffin;
  if (equals_ignoring_case(name, "orc")) return FileFormat::kOrc;
  if (equals_ignoring_case(name, "avro")) return FileFormat::kAvro;
  fail(ErrorKind::kUnsupported, "it lists a file of the format '{}', which Lakelet does not know", name);
}

// Checks a map of metrics, and gives its bytes.
std::string_view read_metrics(Decoder& in, const Node& array, bool holds_bounds) {
  const std::vector<avro::Member>& pair = members_of(*members_of(array, Kind::kArray).front().type, Kind::kRecord);
  if (pair.size() != 2 || !is_integer(*pair[0].type) || !(holds_bounds ? is_bytes : is_integer)(*pair[1].type))
    fail_wrong_type();
  const std::string_view start = in.rest();
  Decoder local = in;  // so that it can stay in registers
  local.read_items([&] {
    local.read_long();
    const int64_t value = local.read_long();
    if (holds_bounds) local.read_fixed(static_cast<size_t>(value));
  });
  in = local;
  return start.substr(0, start.size() - in.remaining());
}

// Reads the entries of one manifest, and gives them what they inherit.
class EntryReader {
 public:
  EntryReader(const Node& record, const ManifestFile& listed, const Definition& definition)
      : record_(record), listed_(listed), next_row_id_(listed.first_row_id) {
    required_member(record, kStatus);
    const Node& file = required_member(record, kDataFile);
    for (const int32_t id : {kFilePath, kFileFormat, kRecordCount, kFileSize}) required_member(file, id);
    const SpecRecord& spec = definition.spec(listed.spec_id);
    partition_width_ = spec.fields.size();
    if (partition_width_ > 0) bind_partition(required_member(file, kPartition), spec, definition);
  }

  void read(Decoder& in, ManifestEntry& entry) {
    std::optional<int64_t> sequence_number;
    entry.snapshot_id = listed_.added_snapshot_id;
    read_members(in, record_, [&](int32_t id, const Node& type) {
      switch (id) {
        case kStatus:
          entry.status = static_cast<EntryStatus>(read_count(in, type, 2));
          break;
        case kSnapshotId:
          entry.snapshot_id = read_integer(in, type);
          break;
        case kSequenceNumber:
          sequence_number = read_integer(in, type);
          break;
        case kFileSequenceNumber:
          entry.file_sequence_number = read_integer(in, type);
          break;
        case kDataFile:
          read_file(in, type, entry.file);
          break;
        default:
          in.skip(type);
      }
    });
    // Everything in a manifest of version 1 is at sequence number 0.
    const bool inherits = entry.status == EntryStatus::kAdded || listed_.sequence_number == 0;
    if (!sequence_number && !inherits && entry.is_live())
      fail(ErrorKind::kCorrupt, "the file {} has no sequence number", entry.file.path);
    entry.sequence_number = sequence_number.value_or(listed_.sequence_number);
    if (!entry.file_sequence_number && inherits) entry.file_sequence_number = listed_.sequence_number;
    if (!entry.is_live()) return;
    check(entry.file);
    if (!next_row_id_ || listed_.holds_deletes) {
      entry.file.first_row_id.reset();
    } else if (!entry.file.first_row_id) {
      entry.file.first_row_id = next_row_id_;
      if (__builtin_add_overflow(*next_row_id_, entry.file.record_count, &*next_row_id_))
        fail(ErrorKind::kCorrupt, "its row ids are out of range");
    }
  }

 private:
  struct PartitionSlot {
    std::optional<size_t> position;  // among the spec's fields
    std::optional<Type> type;
  };

  // Version 1 did not keep the ids of partition fields, so that there only their positions are sure to agree.
  void bind_partition(const Node& record, const SpecRecord& spec, const Definition& definition) {
    if (record.kind != Kind::kRecord) fail_wrong_type();
    const auto is_stored = [&](const SpecField& field) { return record.find(field.id) != nullptr; };
    const bool by_position =
        record.members.size() == spec.fields.size() && !std::ranges::all_of(spec.fields, is_stored);
    slots_.resize(record.members.size());
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      const SpecField& field = spec.fields[i];
      const avro::Member* member = by_position ? &record.members[i] : record.find(field.id);
      if (member != nullptr) {
        slots_[static_cast<size_t>(member - record.members.data())] = {i, definition.partition_type(field)};
      } else if (field.of.transform.kind != TransformKind::kVoid) {
        fail(ErrorKind::kCorrupt, "it lacks the partition field '{}'", field.name);
      }
    }
  }

  static Scalar read_partition_value(Decoder& in, const Node& stored, const std::optional<Type>& type) {
    const auto require = [&](bool fits) {
      if (!fits) fail(ErrorKind::kCorrupt, "a partition value is not of its field's type, {}", to_string(*type));
    };
    if (is_integer(stored)) {
      require(!type || type->is_integer() || type->is_timestamp() || type->kind == TypeKind::kDate ||
              type->kind == TypeKind::kTime);
      return in.read_long();
    }
    if (stored.kind == Kind::kFloat || stored.kind == Kind::kDouble) {
      require(!type || type->is_floating());
      const double value = stored.kind == Kind::kFloat ? in.read_float() : in.read_double();
      return value == value ? value : std::numeric_limits<double>::quiet_NaN();  // all NaNs are one partition
    }
    if (stored.kind == Kind::kBoolean) {
      require(!type || type->kind == TypeKind::kBoolean);
      return in.read_boolean();
    }
    const std::string_view bytes = stored.kind == Kind::kFixed ? in.read_fixed(stored.size) : read_bytes(in, stored);
    if (!type) return std::string(bytes);
    const bool is_uuid_text = type->kind == TypeKind::kUuid && stored.kind == Kind::kString && bytes.size() != 16;
    std::optional<Scalar> value =
        is_uuid_text ? value_from_json('"' + std::string(bytes) + '"', *type) : value_from_bytes(bytes, *type);
    require(value.has_value());
    return std::move(*value);
  }

  void read_partition(Decoder& in, const Node& record, Partition& partition) const {
    if (partition_width_ == 0) return in.skip(record);
    if (record.members.size() != slots_.size()) fail_wrong_type();
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Node* stored = in.resolve(*record.members[i].type);
      if (stored == nullptr) continue;
      if (slots_[i].position) {
        partition.values[*slots_[i].position] = read_partition_value(in, *stored, slots_[i].type);
      } else {
        in.skip(*stored);
      }
    }
  }

  void read_file(Decoder& in, const Node& record, ContentFile& file) const {
    using Map = Metrics::Map;
    std::array<std::string_view, Metrics::kMaps> maps;
    const auto read_map = [&](Map map, const Node& type) {
      maps[static_cast<size_t>(map)] = read_metrics(in, type, map >= Map::kLowerBounds);
    };
    file.partition.spec_id = listed_.spec_id;
    file.partition.values.resize(partition_width_);
    read_members(in, record, [&](int32_t id, const Node& type) {
      switch (id) {
        case kContent:
          file.content = static_cast<Content>(read_count(in, type, 2));
          break;
        case kFilePath:
          file.path = read_bytes(in, type);
          break;
        case kFileFormat:
          file.format = read_format(read_bytes(in, type));
          break;
        case kPartition:
          read_partition(in, type, file.partition);
          break;
        case kRecordCount:
          file.record_count = read_integer(in, type);
          break;
        case kFileSize:
          file.size_bytes = read_count(in, type);
          break;
        case kColumnSizes:
          read_map(Map::kSizes, type);
          break;
        case kValueCounts:
          read_map(Map::kValueCounts, type);
          break;
        case kNullCounts:
          read_map(Map::kNullCounts, type);
          break;
        case kNanCounts:
          read_map(Map::kNanCounts, type);
          break;
        case kLowerBounds:
          read_map(Map::kLowerBounds, type);
          break;
        case kUpperBounds:
          read_map(Map::kUpperBounds, type);
          break;
        case kSortOrderId:
          file.sort_order_id = static_cast<int32_t>(read_integer(in, type));
          break;
        case kFirstRowId:
          file.first_row_id = read_count(in, type);
          break;
        case kReferencedDataFile:
          file.referenced_data_file = read_bytes(in, type);
          break;
        case kContentOffset:
          file.content_offset = read_count(in, type);
          break;
        case kContentSize:
          file.content_size = read_count(in, type);
          break;
        case kSplitOffsets:
          read_elements(in, type, [&](const Node& item) { file.split_offsets.push_back(read_integer(in, item)); });
          break;
        case kEqualityIds:
          read_elements(in, type, [&](const Node& item) {
            file.equality_ids.push_back(FieldId{static_cast<int32_t>(read_count(in, item, INT32_MAX))});
          });
          break;
        case kFileKey:
          if (!read_bytes(in, type).empty())
            fail(ErrorKind::kUnsupported, "it lists encrypted files, and Lakelet does not support encryption");
          break;
        default:
          in.skip(type);
      }
    });
    file.metrics = Metrics(maps);
  }

  void check(const ContentFile& file) const {
    const auto require = [&](bool holds, const char* otherwise) {
      if (!holds) fail(ErrorKind::kCorrupt, "the file '{}' {}", file.path, otherwise);
    };
    require(!file.path.empty(), "has no path");
    require((file.content != Content::kData) == listed_.holds_deletes, "is not of the kind that the manifest holds");
    require(file.content != Content::kEqualityDeletes || !file.equality_ids.empty(), "names no equality columns");
    require(!file.is_vector() || (file.content == Content::kPositionDeletes && file.content_offset &&
                                  file.content_size && !file.referenced_data_file.empty()),
            "is not a whole reference to a deletion vector");
  }

  const Node& record_;
  const ManifestFile& listed_;
  std::optional<int64_t> next_row_id_;
  size_t partition_width_ = 0;
  std::vector<PartitionSlot> slots_;  // one for each member of the stored partition
};

// A file that is cut between two blocks is sound Avro. A wrong length alone is harmless, as tools that move tables
// leave it.
void check_whole(const ManifestFile& listed, int64_t size_bytes, int64_t records) {
  if (size_bytes >= listed.length) return;
  const bool has_counts = listed.added_files && listed.existing_files && listed.deleted_files;
  if (has_counts && records >= *listed.added_files + *listed.existing_files + *listed.deleted_files) return;
  fail(ErrorKind::kCorrupt, "it is cut short, at {} of its {} bytes", size_bytes, listed.length);
}

}  // namespace

Manifest decode_manifest(std::string_view bytes, const ManifestFile& listed, const Definition& definition) {
  const avro::ContainerReader file(bytes);
  check_whole(listed, std::ssize(bytes), file.records());
  const auto schema = parsed_schema(file.header().schema_json);
  EntryReader reader(schema->root(), listed, definition);
  Manifest manifest{.listed = listed};
  manifest.entries.reserve(std::min(static_cast<size_t>(file.records()), bytes.size()));
  file.read_records([&](Decoder& in) { reader.read(in, manifest.entries.emplace_back()); });
  return manifest;
}

ManifestFile describe_unlisted_manifest(std::string_view bytes, const std::string& stored_path, int64_t snapshot_id) {
  ManifestFile listed{.path = stored_path, .length = std::ssize(bytes), .added_snapshot_id = snapshot_id};
  const avro::ContainerReader file(bytes);
  if (const auto id = file.header().metadata.find("partition-spec-id"); id != file.header().metadata.end())
    std::from_chars(id->second.data(), id->second.data() + id->second.size(), listed.spec_id);
  return listed;
}

}  // namespace lakelet::iceberg
