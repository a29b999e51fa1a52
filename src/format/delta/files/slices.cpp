#include "format/delta/files/slices.h"

#include <algorithm>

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

class PartitionFilter {
 public:
  struct Verdict {
    Match match = Match::kNone;
    Partition partition{};
  };

  PartitionFilter(const TableFolder& folder, const TableMetadata& table, const Pruner& pruner)
      : folder_(folder), table_(table), pruner_(pruner), generated_(table) {}

  Verdict judge(std::string_view values) const {
    Partition partition = parse_partition(folder_, table_, values);
    const FileStatistics bounds = generated_.within(partition);
    const Match match = pruner_.evaluate(partition, std::nullopt, [&](FieldId field) { return bounds.find(field); });
    return {match, match == Match::kNone ? Partition() : std::move(partition)};
  }

  // Values that do not parse are an error only if a live file has them.
  bool might_match(std::string_view values) const try {
    return judge(values).match != Match::kNone;
  } catch (const Error&) {
    return true;
  }

  bool can_decide(const Predicate& filter) const {
    return std::ranges::any_of(filter.fields(), [&](FieldId field) {
      return generated_.bounds(field) ||
             std::ranges::count(table_.current_spec().fields, field, &PartitionField::source) > 0;
    });
  }

 private:
  const TableFolder& folder_;
  const TableMetadata& table_;
  const Pruner& pruner_;
  GeneratedBounds generated_;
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

FileListing list_files(const TableFolder& folder, const TableMetadata& table, const FileSet& all,
                       const FileQuery& query) {
  SliceReader reader(folder, table, layout_for(table, query));
  const Pruner pruner(query.filter, table);
  const PartitionFilter partitions(folder, table, pruner);
  const std::optional<FileSet::Narrowed> narrowed =
      partitions.can_decide(query.filter)
          ? all.narrowed([&](std::string_view values) { return partitions.might_match(values); })
          : std::nullopt;
  const FileSet& files = narrowed ? narrowed->files : all;
  FileListing listing;
  FileSlice candidate;
  const std::vector<FileBlockPtr> blocks = files.blocks();
  for (size_t number = 0; number < blocks.size(); ++number) {
    const FileBlockPtr& block = blocks[number];
    // Each distinct partition is judged once, when its first live file is met.
    std::vector<std::optional<PartitionFilter::Verdict>> verdicts(block->partitions().size());
    for (size_t row = 0; row < block->size(); ++row) {
      if (!files.is_live(number, row)) continue;
      std::optional<PartitionFilter::Verdict>& verdict = verdicts[block->partition_of(row)];
      if (!verdict) verdict = partitions.judge(block->partitions()[block->partition_of(row)]);
      const auto& [match, partition] = *verdict;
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
  if (narrowed) listing.skipped = std::max(listing.skipped, narrowed->files_of_whole - std::ssize(listing.files));
  return listing;
}

}  // namespace lakelet::delta
