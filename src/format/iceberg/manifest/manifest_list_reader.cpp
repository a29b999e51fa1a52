#include <algorithm>
#include <charconv>

#include "format/iceberg/manifest/avro_fields.h"
#include "format/iceberg/manifest/manifest_reader.h"

namespace lakelet::iceberg {
namespace {

using avro::Decoder;
using avro::Node;

// The field ids of the specification.
enum : int32_t {
  kManifestPath = 500,
  kManifestLength = 501,
  kSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kDeletedFiles = 506,
  kPartitions = 507,
  kContainsNull = 509,
  kLowerBound = 510,
  kUpperBound = 511,
  kAddedRows = 512,
  kExistingRows = 513,
  kDeletedRows = 514,
  kManifestSequenceNumber = 515,
  kMinSequenceNumber = 516,
  kManifestContent = 517,
  kContainsNan = 518,
  kManifestKey = 519,
  kManifestFirstRowId = 520,
};

// No known writer closes a block that is smaller, unless it is the file's last.
constexpr size_t kSmallestFullBlock = 16'000;

PartitionSummary read_summary(Decoder& in, const Node& record) {
  PartitionSummary summary{.contains_null = true};
  read_members(in, record, [&](int32_t id, const Node& type) {
    switch (id) {
      case kContainsNull:
        summary.contains_null = read_flag(in, type);
        break;
      case kContainsNan:
        summary.contains_nan = read_flag(in, type);
        break;
      case kLowerBound:
        summary.lower = read_bytes(in, type);
        break;
      case kUpperBound:
        summary.upper = read_bytes(in, type);
        break;
      default:
        in.skip(type);
    }
  });
  return summary;
}

ManifestFile read_manifest_file(Decoder& in, const Node& record, int64_t snapshot_id) {
  ManifestFile file{.added_snapshot_id = snapshot_id};
  read_members(in, record, [&](int32_t id, const Node& type) {
    switch (id) {
      case kManifestPath:
        file.path = read_bytes(in, type);
        break;
      case kManifestLength:
        file.length = read_integer(in, type);
        break;
      case kSpecId:
        file.spec_id = static_cast<int32_t>(read_count(in, type, INT32_MAX));
        break;
      case kManifestContent:
        file.holds_deletes = read_count(in, type, 1) == 1;
        break;
      case kManifestSequenceNumber:
        file.sequence_number = read_integer(in, type);
        break;
      case kMinSequenceNumber:
        file.min_sequence_number = read_integer(in, type);
        break;
      case kAddedSnapshotId:
        file.added_snapshot_id = read_integer(in, type);
        break;
      case kAddedFiles:
        file.added_files = read_count(in, type, INT32_MAX);
        break;
      case kExistingFiles:
        file.existing_files = read_count(in, type, INT32_MAX);
        break;
      case kDeletedFiles:
        file.deleted_files = read_count(in, type, INT32_MAX);
        break;
      case kAddedRows:
        file.added_rows = read_integer(in, type);
        break;
      case kExistingRows:
        file.existing_rows = read_integer(in, type);
        break;
      case kDeletedRows:
        file.deleted_rows = read_integer(in, type);
        break;
      case kManifestKey:
        file.key_metadata = read_bytes(in, type);
        break;
      case kManifestFirstRowId:
        file.first_row_id = read_count(in, type);
        break;
      case kPartitions:
        file.partitions.emplace();
        read_elements(in, type, [&](const Node& element) { file.partitions->push_back(read_summary(in, element)); });
        break;
      default:
        in.skip(type);
    }
  });
  return file;
}

// Nothing records the length of a manifest list, so only the snapshot's totals show that blocks are missing.
void check_totals(const ManifestList& list, const SnapshotRecord& snapshot) {
  const Properties summary = snapshot.summary();
  for (const bool of_deletes : {false, true}) {
    const auto stated = summary.find(of_deletes ? "total-delete-files" : "total-data-files");
    if (stated == summary.end()) continue;
    int64_t total = 0;
    std::from_chars(stated->second.data(), stated->second.data() + stated->second.size(), total);
    int64_t listed = 0;
    for (const ManifestFile& file : list) {
      if (!file.added_files || !file.existing_files) return;
      if (file.holds_deletes == of_deletes) listed += *file.added_files + *file.existing_files;
    }
    if (listed < total) {
      fail(ErrorKind::kCorrupt, "it is cut short, and lists {} of the snapshot's {} {} files", listed, total,
           of_deletes ? "delete" : "data");
    }
  }
}

}  // namespace

ManifestList decode_manifest_list(std::string_view bytes, const SnapshotRecord& snapshot) {
  const avro::ContainerReader file(bytes);
  const auto schema = parsed_schema(file.header().schema_json);
  for (const int32_t id : {kManifestPath, kManifestLength, kSpecId}) required_member(schema->root(), id);
  ManifestList list;
  size_t largest_block = 0;
  file.read_records([&](Decoder& in) {
    largest_block = std::max(largest_block, in.remaining());
    list.push_back(read_manifest_file(in, schema->root(), snapshot.id));
  });
  // Some writers keep wrong totals, so they count only against a file that may have had more blocks.
  if (file.blocks().size() != 1 || largest_block >= kSmallestFullBlock) check_totals(list, snapshot);
  return list;
}

}  // namespace lakelet::iceberg
