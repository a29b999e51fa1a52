#include "engine/scan/table_source.h"

#include "model/error.h"
#include "model/pruning.h"
#include "table/pending_files.h"

namespace lakelet::engine {
namespace {

class ChosenFiles final : public Snapshot {
 public:
  ChosenFiles(std::shared_ptr<const TableMetadata> metadata, std::vector<FileSlice> files)
      : metadata_(std::move(metadata)), files_(std::move(files)) {}

  Version version() const override { return {}; }
  std::shared_ptr<const TableMetadata> metadata() const override { return metadata_; }
  ApplicationPositions application_positions() const override { return {}; }

  FileListing files(const FileQuery& query) const override {
    const Pruner pruner(query.filter, *metadata_);
    FileListing listing;
    std::ranges::copy_if(files_, std::back_inserter(listing.files),
                         [&](const FileSlice& file) { return pruner.evaluate(file) != Match::kNone; });
    listing.skipped = static_cast<int64_t>(files_.size() - listing.files.size());
    return listing;
  }

 private:
  std::shared_ptr<const TableMetadata> metadata_;
  std::vector<FileSlice> files_;
};

class BaseFiles final : public Snapshot {
 public:
  explicit BaseFiles(SnapshotPtr whole) : whole_(std::move(whole)) {}

  Version version() const override { return whole_->version(); }
  std::shared_ptr<const TableMetadata> metadata() const override { return whole_->metadata(); }
  ApplicationPositions application_positions() const override { return whole_->application_positions(); }

  FileListing files(const FileQuery& query) const override {
    FileListing listing = whole_->files(query);
    std::erase_if(listing.files, [](const FileSlice& file) { return file.base.path.empty(); });
    for (FileSlice& file : listing.files) file.logs.clear();
    return listing;
  }

 private:
  SnapshotPtr whole_;
};

}  // namespace

TableSource without_logs(TableSource source) {
  source.snapshot = std::make_shared<BaseFiles>(std::move(source.snapshot));
  return source;
}

TableSource source_of_files(const Transaction& table, std::shared_ptr<const TableMetadata> metadata,
                            std::vector<FileSlice> files) {
  return {.label = table.label(),
          .log = table.log(),
          .snapshot = std::make_shared<ChosenFiles>(std::move(metadata), std::move(files))};
}

int64_t RowAddresses::add(File file) {
  if (file_number(file.rows) != 0) {
    fail(ErrorKind::kUnsupported, "Cannot change rows of {}: it has more than 2^{} of them", file.slice.base.path,
         +kPositionBits);
  }
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = numbers_.try_emplace(key_of(file.slice), files_.size());
  if (is_new) files_.push_back(std::move(file));
  return static_cast<int64_t>(entry->second) << kPositionBits;
}

const RowAddresses::File& RowAddresses::file(size_t number) const {
  const std::scoped_lock lock(mutex_);
  return files_.at(number);
}

}  // namespace lakelet::engine
