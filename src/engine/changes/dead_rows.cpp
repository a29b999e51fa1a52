#include "engine/changes/dead_rows.h"

#include <duckdb/parallel/task_scheduler.hpp>

#include "engine/scan/slice_reader.h"
#include "engine/workspace.h"
#include "model/parallel.h"
#include "storage/location.h"

namespace lakelet::engine {
namespace {

constexpr size_t kRemoteRequestsAtOnce = 16;
constexpr size_t kFilesWorthAThread = 2;

std::set<std::string> equality_files_of(const FileSlice& slice) {
  std::set<std::string> paths;
  for (const auto& deletes : slice.equality_deletes) paths.insert(deletes->file.path);
  return paths;
}

// The request is for addresses alone.
PositionSet rows_left_out(duckdb::ClientContext& context, const ScanRequest& request, const FileSlice& slice,
                          std::vector<AppliedDeletes> deletes) {
  const auto reader = std::make_shared<const SliceReader>(context, request, slice, std::move(deletes), 1);
  SliceReader::Cursor cursor(context, reader);
  duckdb::DataChunk rows;
  rows.InitializeEmpty({duckdb::LogicalType::BIGINT});
  PositionSet left_out;
  int64_t next = 0;
  for (size_t part = 0; part < reader->parts(); ++part) {
    for (cursor.start(part); cursor.next(rows);) {
      if (context.IsInterrupted()) throw duckdb::InterruptException();
      rows.Flatten();
      for (const int64_t address : std::span(duckdb::FlatVector::GetData<int64_t>(rows.data[0]), rows.size())) {
        while (next < RowAddresses::position(address)) left_out.add(next++);
        ++next;
      }
    }
  }
  const size_t number = RowAddresses::file_number(request.addresses.add({.slice = slice}));
  for (const int64_t end = request.addresses.file(number).rows; next < end;) left_out.add(next++);
  return left_out;
}

}  // namespace

size_t threads_for_files(duckdb::ClientContext& context, const Transaction& table, size_t files) {
  if (is_remote(table.log()->location())) return kRemoteRequestsAtOnce;
  const auto threads = static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads());
  return std::clamp<size_t>(files / kFilesWorthAThread, 1, threads);
}

std::vector<PositionSet> DeadRows::find_matches(std::vector<FileSlice> slices,
                                                const std::shared_ptr<const TableMetadata>& metadata) const {
  const TableSource source = source_of_files(table_, metadata, {});
  RowAddresses addresses;
  const ScanRequest request{.source = source,
                            .table = metadata,
                            .columns = {duckdb::ColumnIndex(kAddressColumn.id)},
                            .filters = nullptr,
                            .projection = {0},
                            .addresses = addresses,
                            .store = *Workspace::of(context_).database().services().store};
  std::vector<std::vector<AppliedDeletes>> deletes = group_equality_deletes(slices);
  std::vector<PositionSet> matches(slices.size());
  for_each_in_parallel(slices.size(), threads_for_files(context_, table_, slices.size()), [&](size_t i) {
    if (!deletes[i].empty()) matches[i] = rows_left_out(context_, request, slices[i], std::move(deletes[i]));
  });
  return matches;
}

void DeadRows::resolve(std::span<FileSlice* const> slices, const std::shared_ptr<const TableMetadata>& metadata) {
  std::vector<FileSlice*> unread;
  std::vector<Known> answers;
  std::vector<FileSlice> with_new_equalities;
  for (FileSlice* slice : slices) {
    if (!slice->has_deletes()) continue;
    const Known& known = known_[slice->base.path];
    Known answer{.identity = slice->identity(), .dead = {}, .equality_files = {}, .deleted_by_value = {}};
    if (known.identity == answer.identity) {
      slice->pending_deletes = known.dead;
      continue;
    }
    answer.equality_files = equality_files_of(*slice);
    FileSlice& rest = with_new_equalities.emplace_back(
        FileSlice{.base = slice->base, .partition = slice->partition, .equality_deletes = slice->equality_deletes});
    if (std::ranges::includes(answer.equality_files, known.equality_files)) {
      answer.deleted_by_value = known.deleted_by_value;
      std::erase_if(rest.equality_deletes,
                    [&](const auto& deletes) { return known.equality_files.contains(deletes->file.path); });
    }
    unread.push_back(slice);
    answers.push_back(std::move(answer));
  }
  const std::vector<PositionSet> matches = find_matches(std::move(with_new_equalities), metadata);
  for_each_in_parallel(unread.size(), threads_for_files(context_, table_, unread.size()), [&](size_t i) {
    answers[i].deleted_by_value.add_all(matches[i]);
    auto dead = std::make_shared<PositionSet>(table_.log()->read_deletes(*unread[i]));
    dead->add_all(answers[i].deleted_by_value);
    answers[i].dead = unread[i]->pending_deletes = std::move(dead);
  });
  for (size_t i = 0; i < unread.size(); ++i) known_[unread[i]->base.path] = std::move(answers[i]);
  for (FileSlice* slice : slices) {
    slice->position_deletes = {};
    slice->equality_deletes = decltype(slice->equality_deletes)();
  }
}

}  // namespace lakelet::engine
