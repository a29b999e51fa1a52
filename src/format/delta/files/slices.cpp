#include "format/delta/files/slices.h"

#include "format/delta/files/generated_bounds.h"
#include "format/delta/files/values.h"
#include "format/delta/files/vectors.h"
#include "format/delta/stats/bounds.h"
#include "model/pruning.h"

namespace lakelet::delta {
namespace {

struct LoggedFile : Native {
  LoggedFile(FileBlockPtr file_block, size_t file_row) : block(std::move(file_block)), row(file_row) {}

  FileBlockPtr block;
  size_t row;
};

// Judges each distinct partition of a block once, when its first live file is met.
class PartitionFilter {
 public:
  struct Verdict {
    Match match = Match::kNone;
    Partition partition{};
  };

  PartitionFilter(const TableFolder& folder, const TableMetadata& table, const Pruner& pruner, const FileBlock& block)
      : folder_(folder),
        table_(table),
        pruner_(pruner),
        generated_(table),
        block_(block),
        verdicts_(block.partitions().size()) {}

  const Verdict& judge(size_t row) {
    const uint32_t number = block_.partition_of(row);
    std::optional<Verdict>& verdict = verdicts_[number];
    if (verdict) return *verdict;
    Partition partition = parse_partition(folder_, table_, block_.partitions()[number]);
    const FileStatistics bounds = generated_.within(partition);
    const Match match = pruner_.evaluate(partition, std::nullopt, [&](FieldId field) { return bounds.find(field); });
    return verdict.emplace(match, match == Match::kNone ? Partition() : std::move(partition));
  }

 private:
  const TableFolder& folder_;
  const TableMetadata& table_;
  const Pruner& pruner_;
  GeneratedBounds generated_;
  const FileBlock& block_;
  std::vector<std::optional<Verdict>> verdicts_;
};

StatsLayout layout_for(const TableMetadata& table, const FileQuery& query) {
  std::vector<FieldId> fields = query.filter.fields();
  fields.insert(fields.end(), query.statistics.begin(), query.statistics.end());
  return {table, fields};
}

}  // namespace

std::optional<FileAction> action_of(const FileSlice& file) {
  const auto* logged = dynamic_cast<const LoggedFile*>(file.native.get());
  return logged != nullptr ? std::optional((*logged->block)[logged->row]) : std::nullopt;
}

SliceReader::SliceReader(const TableFolder& folder, const TableMetadata& table, StatsLayout layout)
    : folder_(folder), table_(table), layout_(std::move(layout)), parser_(layout_) {}

void SliceReader::read_statistics(const FileAction& action, FileSlice& slice) {
  if (layout_.columns().empty()) {
    slice.base.row_count = parse_row_count(action.stats);
    return;
  }
  StoredStats& stored = parser_.parse(action.stats);
  slice.base.row_count = stored.rows;
  load_statistics(layout_, stored, action.extras.vector.has_value(), slice.base.statistics);
}

void SliceReader::read_files(const TableFolder& folder, const FileBlockPtr& block, size_t row, FileSlice& slice) {
  const FileAction action = (*block)[row];
  slice.base.path = folder.resolve(action.path);
  slice.base.size_bytes = action.size_bytes;
  slice.sequence_number = action.extras.default_row_commit_version;
  slice.first_row_id = action.extras.base_row_id;
  if (const auto& vector = action.extras.vector) {
    slice.position_deletes = {
        {.id = vector->unique_id(), .path = vector_path(folder, *vector), .cardinality = vector->cardinality}};
  }
  slice.native = std::make_shared<LoggedFile>(block, row);
}

FileSlice SliceReader::read(const FileBlockPtr& block, size_t row) {
  const FileAction action = (*block)[row];
  FileSlice slice;
  if (action.kind == FileActionKind::kAdd) {
    slice.partition = parse_partition(folder_, table_, action.partition_values);
    read_statistics(action, slice);
  }
  read_files(folder_, block, row, slice);
  return slice;
}

FileListing list_files(const TableFolder& folder, const TableMetadata& table, const FileSet& files,
                       const FileQuery& query) {
  SliceReader reader(folder, table, layout_for(table, query));
  const Pruner pruner(query.filter, table);
  FileListing listing;
  FileSlice candidate;
  const std::vector<FileBlockPtr> blocks = files.blocks();
  for (size_t number = 0; number < blocks.size(); ++number) {
    const FileBlockPtr& block = blocks[number];
    PartitionFilter partitions(folder, table, pruner, *block);
    for (size_t row = 0; row < block->size(); ++row) {
      if (!files.is_live(number, row)) continue;
      const auto& [match, partition] = partitions.judge(row);
      if (match != Match::kNone) {
        candidate.partition = partition;
        reader.read_statistics((*block)[row], candidate);
      }
      if (match == Match::kNone || (match == Match::kSome && pruner.evaluate(candidate) == Match::kNone)) {
        ++listing.skipped;
        continue;
      }
      SliceReader::read_files(folder, block, row, listing.files.emplace_back(std::exchange(candidate, {})));
    }
  }
  return listing;
}

}  // namespace lakelet::delta
