#include "engine/write/groups/write_groups.h"

#include <bit>
#include <unordered_map>

#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/write/copied_rows.h"
#include "engine/write/groups/group_stream.h"
#include "model/format_text.h"

namespace lakelet::engine {
namespace {

using duckdb::ColumnDataCollection;
using duckdb::DataChunk;
using duckdb::FlatVector;
using duckdb::idx_t;

constexpr const char* kOldRows = "old";
// A group gets one file, which stays open until all its rows have come.
constexpr size_t kFilesAtOnce = 48;
constexpr size_t kKeysInBlock = 16'384;
constexpr idx_t kRowsWorthAQuery = 100'000;

using Collections = std::vector<std::unique_ptr<ColumnDataCollection>>;

// Rows whose mark is unknown go with the first turn.
Collections split_into_turns(QueryRunner& runner, ColumnDataCollection& rows, size_t mark_column,
                             const std::unordered_map<int64_t, size_t>& turn_of, size_t turns) {
  Collections split;
  for (size_t i = 0; i < turns; ++i) {
    split.push_back(std::make_unique<ColumnDataCollection>(duckdb::BufferManager::GetBufferManager(runner.context()),
                                                           rows.Types()));
  }
  for (DataChunk& chunk : rows.Chunks()) {
    runner.check_cancelled();
    std::map<size_t, std::vector<duckdb::sel_t>> chosen;
    const auto* marks = FlatVector::GetData<int64_t>(chunk.data[mark_column]);
    for (duckdb::sel_t row = 0; row < chunk.size(); ++row) {
      const auto found = turn_of.find(marks[row]);
      chosen[found == turn_of.end() ? 0 : found->second].push_back(row);
    }
    for (auto& [turn, places] : chosen) {
      DataChunk part;
      part.InitializeEmpty(rows.Types());
      part.Slice(chunk, duckdb::SelectionVector(places.data()), places.size());
      split[turn]->Append(part);
    }
  }
  return split;
}

// Writes the files of some jobs, which are all open at once.
class Turn {
 public:
  Turn(QueryRunner& runner, Transaction& transaction, const std::shared_ptr<const TableMetadata>& table,
       std::span<const GroupJob> jobs)
      : runner_(runner),
        transaction_(transaction),
        table_(table),
        jobs_(jobs),
        writer_(runner, transaction, table, FileRole::kData, extra_columns(*table)) {
    for (const GroupJob& job : jobs) writer_.files().add_destination(job.destination, job.marks);
  }

  std::vector<FileSlice> run(const GroupInput& input) {
    copy_live_rows();
    if (input.rows != nullptr && input.rows->Count() > 0) write_rows(*input.rows);
    if (input.deletes != nullptr) write_deletes(*input.deletes);
    std::vector<FileSlice> slices = writer_.finish();
    for (size_t i = 0; i < jobs_.size(); ++i) count_rows(jobs_[i], slices[i]);
    return slices;
  }

 private:
  static std::vector<Field> extra_columns(const TableMetadata& table) {
    std::vector<Field> columns = carried_columns(table);
    columns.push_back(destination_column());
    return columns;
  }

  void copy_live_rows() {
    std::vector<FileSlice> slices;
    for (const GroupJob& job : jobs_) {
      if (job.destination.kind == Destination::Kind::kNextBase && !job.keeps_no_row)
        slices.push_back(job.destination.slice);
      if (job.absorbed) slices.push_back(*job.absorbed);
    }
    if (slices.empty()) return;
    ast::Expressions columns = copied_columns(*table_, kOldRows);
    columns.push_back(
        slices.size() == 1
            ? ast::constant(duckdb::Value::BIGINT(mark_of(runner_, slices.front())))
            : ast::call(">>", ast::column(kOldRows, kAddressColumn.name),
                        ast::constant(duckdb::Value::BIGINT(std::bit_width<uint64_t>(RowAddresses::position(-1))))));
    ast::Table rows = scan_of(runner_.workspace(), source_of_files(transaction_, table_, std::move(slices)), kOldRows);
    run_into_sink(runner_, ast::select(std::move(columns), std::move(rows)), writer_);
  }

  void write_rows(ColumnDataCollection& rows) {
    if (rows.Count() >= kRowsWorthAQuery) {
      duckdb::vector<std::string> names;
      while (names.size() < rows.ColumnCount()) names.push_back(format_text("c{}", names.size()));
      return run_into_sink(runner_, ast::select(ast::list(ast::star()), ast::rows_of(rows, names, "new")), writer_);
    }
    const std::unique_ptr<RowSink::Lane> lane = writer_.open_lane();
    for (DataChunk& chunk : rows.Chunks()) lane->append(chunk);
    lane->finish();
  }

  void write_deletes(ColumnDataCollection& deletes) {
    std::unordered_map<int64_t, std::vector<std::string>> keys;
    for (const GroupJob& job : jobs_) {
      if (job.destination.kind == Destination::Kind::kLog) keys[mark_of(runner_, job.destination.slice)];
    }
    for (DataChunk& chunk : deletes.Chunks()) {
      const auto* marks = FlatVector::GetData<int64_t>(chunk.data[GroupStream::kFile]);
      const auto* texts = FlatVector::GetData<duckdb::string_t>(chunk.data[GroupStream::kKey]);
      for (idx_t row = 0; row < chunk.size(); ++row) {
        const auto found = keys.find(marks[row]);
        if (found == keys.end()) continue;
        found->second.push_back(texts[row].GetString());
        if (found->second.size() == kKeysInBlock)
          writer_.files().append_deletes(found->first, std::exchange(found->second, {}));
      }
    }
    for (const auto& [mark, rest] : keys) {
      if (!rest.empty()) writer_.files().append_deletes(mark, rest);
    }
  }

  static void count_rows(const GroupJob& job, FileSlice& written) {
    auto pending = std::make_shared<PendingSlice>(*pending_part(written));
    pending->rows = job.rows;
    if (const PendingSlice* earlier = pending_part(job.destination.slice)) pending->rows += earlier->rows;
    const int64_t in_base = pending->has_own_base ? written.base.row_count.value_or(0) : 0;
    pending->rows.copied = std::max<int64_t>(in_base - pending->rows.inserted - pending->rows.updated, 0);
    written.native = std::move(pending);
  }

  QueryRunner& runner_;
  Transaction& transaction_;
  const std::shared_ptr<const TableMetadata>& table_;
  std::span<const GroupJob> jobs_;
  RowWriter writer_;
};

}  // namespace

int64_t mark_of(QueryRunner& runner, const FileSlice& slice) {
  return static_cast<int64_t>(RowAddresses::file_number(runner.workspace().addresses().add({.slice = slice})));
}

std::vector<FileSlice> write_groups(QueryRunner& runner, Transaction& transaction,
                                    const std::shared_ptr<const TableMetadata>& table, std::vector<GroupJob> jobs,
                                    const GroupInput& input) {
  if (jobs.empty() && (input.rows == nullptr || input.rows->Count() == 0)) return {};
  std::unordered_map<int64_t, size_t> turn_of;
  for (size_t i = 0; i < jobs.size(); ++i) {
    GroupJob& job = jobs[i];
    if (job.destination.kind != Destination::Kind::kNewGroup)
      job.marks.push_back(mark_of(runner, job.destination.slice));
    if (job.absorbed) job.marks.push_back(mark_of(runner, *job.absorbed));
    for (const int64_t mark : job.marks) turn_of[mark] = i / kFilesAtOnce;
  }
  if (jobs.size() <= kFilesAtOnce) return Turn(runner, transaction, table, jobs).run(input);

  const size_t turns = (jobs.size() + kFilesAtOnce - 1) / kFilesAtOnce;
  Collections rows(turns);
  Collections deletes(turns);
  if (input.rows != nullptr)
    rows = split_into_turns(runner, *input.rows, input.rows->ColumnCount() - 1, turn_of, turns);
  if (input.deletes != nullptr) deletes = split_into_turns(runner, *input.deletes, GroupStream::kFile, turn_of, turns);
  std::vector<FileSlice> slices;
  for (size_t turn = 0; turn < turns; ++turn) {
    const std::span<const GroupJob> rest = std::span(jobs).subspan(turn * kFilesAtOnce);
    std::vector<FileSlice> written = Turn(runner, transaction, table, rest.first(std::min(rest.size(), kFilesAtOnce)))
                                         .run({.rows = rows[turn].get(), .deletes = deletes[turn].get()});
    std::ranges::move(written, std::back_inserter(slices));
    rows[turn].reset();
  }
  return slices;
}

std::vector<FileSlice> write_new_groups(QueryRunner& runner, Transaction& transaction,
                                        const std::shared_ptr<const TableMetadata>& table, ColumnDataCollection& rows,
                                        const std::vector<int64_t>& marks) {
  std::unordered_map<int64_t, size_t> turn_of;
  for (const int64_t mark : marks) turn_of[mark] = 1;
  const Collections split = split_into_turns(runner, rows, rows.ColumnCount() - 1, turn_of, 2);
  return write_groups(runner, transaction, table, {}, {.rows = split[1].get()});
}

std::vector<FileSlice> compact_groups(QueryRunner& runner, Transaction& transaction,
                                      const std::shared_ptr<const TableMetadata>& table,
                                      std::vector<FileSlice> slices) {
  std::vector<GroupJob> jobs;
  for (FileSlice& slice : slices) {
    std::string folder = table->layout.groups->folder_of(slice);
    jobs.push_back({.destination = {
                        .kind = Destination::Kind::kNextBase, .folder = std::move(folder), .slice = std::move(slice)}});
  }
  return write_groups(runner, transaction, table, std::move(jobs), {});
}

}  // namespace lakelet::engine
