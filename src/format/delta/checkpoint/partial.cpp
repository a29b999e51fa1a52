#include "format/delta/checkpoint/partial.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "codec/parquet/sparse/reader.h"
#include "format/delta/checkpoint/file_rows.h"
#include "format/delta/checkpoint/reader.h"

namespace lakelet::delta {
namespace {

using parquet::sparse::Reader;
using parquet::sparse::RowRange;

// A process that goes on asking for other partitions is better served by all of them in memory.
constexpr int kMostParts = 8;
// A row of a part costs several times as much as one of the whole.
constexpr int64_t kLeastSaving = 8;

// Which rows of a checkpoint's files hold the add actions of which partition.
class PartitionIndex {
 public:
  void add_file(const Reader& reader) {
    Field add = add_column();
    std::erase_if(add.type.children, [](const Field& field) { return field.name != "partitionValues"; });
    const Schema schema{{std::move(add)}};
    std::vector<Stretch>& stretches = files_.emplace_back();
    std::string buffer;
    reader.read(schema, [&](const RowBatch& batch, std::span<const int64_t> repeats) {
      const Column action(schema.fields[0], batch.columns[0]);
      const Column values = action["partitionValues"];
      for (size_t row = 0; row < batch.rows; ++row) {
        const uint32_t partition = action.has(row) ? number_of(values.packed(action.inner(row), buffer)) : kNoFile;
        if (stretches.empty() || stretches.back().partition != partition) stretches.push_back({partition, 0});
        stretches.back().rows += static_cast<uint32_t>(repeats[row]);
        if (partition != kNoFile) adds_ += repeats[row];
      }
    });
  }

  const std::deque<std::string>& partitions() const { return partitions_; }
  int64_t adds() const { return adds_; }

  std::vector<RowRange> rows_of(size_t file, const std::vector<bool>& wanted) const {
    std::vector<RowRange> ranges;
    int64_t first = 0;
    for (const Stretch& stretch : files_[file]) {
      if (stretch.partition != kNoFile && wanted[stretch.partition]) ranges.push_back({first, stretch.rows});
      first += stretch.rows;
    }
    return ranges;
  }

 private:
  static constexpr uint32_t kNoFile = UINT32_MAX;

  struct Stretch {
    uint32_t partition;
    uint32_t rows;
  };

  uint32_t number_of(std::string_view values) {
    if (!partitions_.empty() && partitions_.back() == values) return static_cast<uint32_t>(partitions_.size() - 1);
    if (const auto found = numbers_.find(values); found != numbers_.end()) return found->second;
    const auto number = static_cast<uint32_t>(partitions_.size());
    numbers_.emplace(partitions_.emplace_back(values), number);
    return number;
  }

  std::deque<std::string> partitions_;
  std::unordered_map<std::string_view, uint32_t> numbers_;
  std::vector<std::vector<Stretch>> files_;
  int64_t adds_ = 0;
};

class CheckpointSource final : public BaseSource {
 public:
  CheckpointSource(TableFolderPtr folder, std::vector<DataFile> sources, TableDefinition definition)
      : folder_(std::move(folder)), sources_(std::move(sources)), definition_(std::move(definition)) {
    if (definition_.metadata.partition_columns.empty() || !is_worth_sparse_reads(sources_)) parts_left_ = 0;
  }

  FileBlock read_all() override { return read_checkpoint_adds(*folder_, sources_, definition_); }

  std::optional<Part> read_part(const PartitionTest& wants) override {
    if (parts_left_ == 0 && !last_part_) return std::nullopt;
    try {
      if (!index_) build_index();
      std::vector<bool> wanted;
      bool is_in_last_part = last_part_ != nullptr;
      for (const std::string& partition : index_->partitions()) {
        wanted.push_back(wants(partition));
        is_in_last_part = is_in_last_part && (!wanted.back() || last_wanted_[wanted.size() - 1]);
      }
      if (!is_in_last_part) {
        last_part_ = parts_left_-- > 0 ? read_rows(wanted) : nullptr;
        last_wanted_ = std::move(wanted);
      }
      // The places of rows hold only for the files that were indexed.
      if (last_part_ && (is_in_last_part || !has_vanished())) return Part{last_part_, index_->adds()};
    } catch (const Error& error) {
      if (!calls_for_row_reader(error)) throw;
    }
    parts_left_ = 0;
    last_part_.reset();
    return std::nullopt;
  }

  bool has_vanished() const override {
    return std::ranges::any_of(indexed_, [&](const ObjectInfo& file) {
      const std::optional<ObjectInfo> now = folder_->store().head(file.path);
      return !now || now->etag != file.etag;
    });
  }

 private:
  Reader open(const ObjectInfo& file) const { return Reader(folder_->store().open(file.path, file.size_bytes)); }

  void build_index() {
    auto index = std::make_unique<PartitionIndex>();
    std::vector<ObjectInfo> files;
    for (const DataFile& source : sources_) {
      const std::optional<ObjectInfo> file = folder_->store().head(source.path);
      if (!file) fail(ErrorKind::kNotFound, "There is no file {}", source.path);
      const Reader reader = open(files.emplace_back(*file));
      if (reader.rows() > UINT32_MAX || !reader.has_field("add", "partitionValues"))
        fail(ErrorKind::kUnsupported, "{} cannot be indexed by partition", source.path);
      index->add_file(reader);
    }
    index_ = std::move(index);
    indexed_ = std::move(files);
  }

  // nullptr where all should be read.
  FileBlockPtr read_rows(const std::vector<bool>& wanted) const {
    std::vector<std::vector<RowRange>> ranges;
    int64_t rows = 0;
    for (size_t file = 0; file < indexed_.size(); ++file) {
      for (const RowRange& range : ranges.emplace_back(index_->rows_of(file, wanted))) rows += range.count;
    }
    if (rows > index_->adds() / kLeastSaving) return nullptr;

    const Schema schema{{needed_add_column(definition_)}};
    const auto block = std::make_shared<FileBlock>();
    for (size_t file = 0; file < indexed_.size(); ++file) {
      if (ranges[file].empty()) continue;
      const Reader reader = open(indexed_[file]);
      const size_t first_row = block->size();
      reader.read(schema, ranges[file], [&](const RowBatch& batch, std::span<const int64_t> /*repeats*/) {
        read_file_batch(Column(schema.fields[0], batch.columns[0]), batch.rows, FileActionKind::kAdd, *block);
      });
      if (lacks_stats(*block, first_row) && reader.has_field("add", "stats_parsed")) return nullptr;
    }
    // Otherwise some rows were equal or had no path, which a sound checkpoint's do not.
    return std::cmp_equal(block->size(), rows) ? block : nullptr;
  }

  TableFolderPtr folder_;
  std::vector<DataFile> sources_;
  TableDefinition definition_;

  int parts_left_ = kMostParts;
  std::unique_ptr<const PartitionIndex> index_;
  std::vector<ObjectInfo> indexed_;
  FileBlockPtr last_part_;
  std::vector<bool> last_wanted_;  // by the index's partitions
};

}  // namespace

std::unique_ptr<BaseSource> checkpoint_source(TableFolderPtr folder, std::vector<DataFile> sources,
                                              TableDefinition definition) {
  return std::make_unique<CheckpointSource>(std::move(folder), std::move(sources), std::move(definition));
}

}  // namespace lakelet::delta
