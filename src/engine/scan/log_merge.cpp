#include "engine/scan/log_merge.h"

#include <array>
#include <bit>
#include <duckdb/common/types/hash.hpp>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/storage/buffer_manager.hpp>
#include <mutex>
#include <numeric>

#include "engine/scan/key_table.h"
#include "engine/scan/partial_rows.h"
#include "engine/vector_import.h"
#include "engine/vector_views.h"
#include "format/updating_logs.h"
#include "model/file_groups.h"
#include "model/parallel.h"

namespace lakelet::engine {
namespace {

using duckdb::DataChunk;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::SelectionVector;
using duckdb::string_t;

constexpr size_t kBytesPerKey = 100;
constexpr size_t kFilterBitsPerKey = 16;
constexpr size_t kLeastPassBytes = size_t{1} << 20;

// What is left of one key's log records.
struct Winner {
  string_t ordering{};
  uint32_t record = 0;
  uint32_t first_record = 0;
  uint8_t flags = 0;
  bool is_in_base = false;

  bool deletes() const { return (flags & LogRecords::kDeletes) != 0; }
};

// A record of the logs that stands as a row of the slice.
struct PlacedRecord {
  uint32_t record = 0;
  int64_t position = 0;
};

bool supersedes(const Winner& later, const Winner& earlier) {
  if ((earlier.flags & LogRecords::kHasNoOrdering) != 0) return (later.flags & LogRecords::kIsKeyAlone) == 0;
  return (later.flags & LogRecords::kHasNoOrdering) != 0 || !(earlier.ordering > later.ordering);
}

// The base file's columns that the merge reads: the requested ones only where updates are partial.
struct BaseKeys {
  std::optional<ListedColumns> file;
  std::vector<size_t> key;
  std::vector<size_t> ordering;
  const FileGroups* speller = nullptr;  // set where `key` are the columns that make the record key

  RowBytes keys_of(DataChunk& rows) const {
    if (speller == nullptr) return RowBytes::of_keys(rows, key);
    VectorViews views;
    std::vector<ColumnView> columns;
    for (const size_t place : key) columns.push_back(views.view(rows.data[place], rows.size()));
    const Type text{.kind = TypeKind::kString};
    ColumnBuilder spelled(text);
    speller->spell_keys(columns, rows.size(), true, spelled);
    DataChunk keys;
    import_column(spelled.view(), text, 0, rows.size(), keys.data.emplace_back(duckdb::LogicalType::VARCHAR));
    keys.SetCardinality(rows);
    return RowBytes::of_keys(keys, {0});
  }
};

// Every row of a base file is hashed, and a short key is two words.
uint64_t hash_of(const string_t& key) {
  if (!key.IsInlined()) return duckdb::Hash(key);
  const auto words = std::bit_cast<std::array<uint64_t, 2>>(key);
  return duckdb::MurmurHash64(words[0] ^ duckdb::MurmurHash64(words[1]));
}

// Some keys, and by chance a few others.
class KeyFilter {
 public:
  explicit KeyFilter(const std::vector<uint32_t>& hashes) : bits_(std::bit_ceil(hashes.size() * kFilterBitsPerKey)) {
    for (const uint32_t hash : hashes) bits_[hash & (bits_.size() - 1)] = true;
  }

  bool may_hold(uint64_t hash) const { return bits_[static_cast<uint32_t>(hash) & (bits_.size() - 1)]; }

 private:
  std::vector<bool> bits_;
};

KeyFilter filter_of(duckdb::ClientContext& context, const BaseKeys& base) {
  std::vector<uint32_t> hashes;
  for (size_t part = 0; part < base.file->parts(); ++part) {
    base.file->read(context, part, [&](DataChunk& rows) {
      const RowBytes keys = base.keys_of(rows);
      for (idx_t row = 0; row < rows.size(); ++row) hashes.push_back(static_cast<uint32_t>(hash_of(keys[row])));
    });
  }
  return KeyFilter(hashes);
}

// Merges the keys of one hash partition.
class MergePass {
 public:
  // `wanted` may be nullptr.
  MergePass(duckdb::ClientContext& context, const MergeRequest& request, size_t number, size_t passes, size_t records,
            const KeyFilter* wanted)
      : number_(number),
        passes_(passes),
        width_(request.columns.size()),
        wanted_(wanted),
        keys_(duckdb::BufferAllocator::Get(context), wanted != nullptr ? 0 : records / passes) {
    if (PartialRows::are_needed(request.logs)) partial_.emplace(context, request.logs, request.columns);
  }

  void fold(const LogRecords& records) {
    DataChunk heads;
    DataChunk values;
    std::vector<uint32_t> hashes;
    duckdb::ColumnDataScanState scan;
    records.heads.InitializeScan(scan);
    records.heads.InitializeScanChunk(heads);
    records.values.InitializeScanChunk(values);
    for (idx_t chunk = 0, first = 0; records.heads.Scan(scan, heads); ++chunk, first += heads.size()) {
      const auto* keys = FlatVector::GetData<string_t>(heads.data[LogRecords::kKey]);
      const auto* ordering = FlatVector::GetData<string_t>(heads.data[LogRecords::kOrdering]);
      const auto* flags = FlatVector::GetData<uint8_t>(heads.data[LogRecords::kFlags]);
      Chosen own = choose_own(keys, heads.size(), wanted_);
      uint32_t first_held = 0;
      if (partial_ && own.count > 0) {
        values.Reset();
        records.values.FetchChunk(chunk, values);
        first_held =
            partial_->hold(values, own.rows, own.count, FlatVector::GetData<uint32_t>(heads.data[LogRecords::kBlock]));
      }
      for (idx_t i = 0; i < own.count; ++i) {
        const idx_t row = own.rows.get_index(i);
        const auto record = static_cast<uint32_t>(partial_ ? first_held + i : first + row);
        const uint32_t number = keys_.add(keys[row], own.hashes[i]);
        if (number == hashes.size()) hashes.push_back(static_cast<uint32_t>(own.hashes[i]));
        fold_record(number, {.ordering = ordering[row],
                             .record = record,
                             .first_record = static_cast<uint32_t>(first + row),
                             .flags = flags[row]});
      }
    }
    logged_ = KeyFilter(hashes);
  }

  // Thread-safe. The last column has the rows' positions.
  void meet(DataChunk& rows, const BaseKeys& base, PositionSet& replaced) {
    const RowBytes keys = base.keys_of(rows);
    Chosen own = choose_own(&keys[0], rows.size(), &logged_);
    std::vector<uint32_t> numbers;
    for (idx_t i = 0; i < own.count; ++i) {
      const idx_t row = own.rows.get_index(i);
      const uint32_t number = keys_.find(keys[row], own.hashes[i]);
      if (number == KeyTable::kAbsent) continue;
      __builtin_prefetch(&winners_[number]);
      own.rows.set_index(numbers.size(), row);
      numbers.push_back(number);
    }
    if (numbers.empty()) return;
    rows.Slice(own.rows, numbers.size());
    const RowBytes ordering = RowBytes::of_ordering(rows, base.ordering);
    rows.data.back().Flatten(rows.size());
    const auto* positions = FlatVector::GetData<int64_t>(rows.data.back());

    const std::scoped_lock lock(mutex_);
    SelectionVector all(0, rows.size());
    const uint32_t first_held = partial_ ? partial_->hold(rows, all, rows.size(), nullptr) : 0;
    for (uint32_t row = 0; row < rows.size(); ++row) {
      if (!meet_row(numbers[row], {.ordering = ordering[row], .record = first_held + row})) continue;
      replaced.add(positions[row]);
      if (const Winner& winner = winners_[numbers[row]]; !winner.deletes())
        results_.push_back({.record = winner.record, .position = positions[row]});
    }
  }

  // Adds the rows that partial updates made to `merged`, or else whole records to `records`.
  void finish(int64_t base_rows, MergedLogs& merged, std::vector<PlacedRecord>& records) {
    for (uint32_t number = 0; number < winners_.size(); ++number) {
      const Winner& winner = winners_[number];
      if (winner.deletes() || winner.is_in_base) continue;
      results_.push_back({.record = winner.record, .position = base_rows + winner.first_record});
      if (partial_) partial_->add_result(sources_of(number));
    }
    if (!partial_) {
      records.insert(records.end(), results_.begin(), results_.end());
      return;
    }
    partial_->write_results(*merged.rows);
    for (const PlacedRecord& result : results_) merged.positions.push_back(result.position);
  }

 private:
  struct Chosen {
    SelectionVector rows;
    std::vector<uint64_t> hashes;
    idx_t count = 0;
  };

  Chosen choose_own(const string_t* keys, idx_t count, const KeyFilter* filter) const {
    Chosen own{.rows = SelectionVector(count), .hashes = std::vector<uint64_t>(count)};
    for (idx_t row = 0; row < count; ++row) {
      const uint64_t hash = hash_of(keys[row]);
      if ((((hash >> 32) * passes_) >> 32) != number_ || (filter != nullptr && !filter->may_hold(hash))) continue;
      keys_.prefetch(hash);
      own.rows.set_index(own.count, row);
      own.hashes[own.count++] = hash;
    }
    for (idx_t i = 0; i < own.count; ++i) keys_.prefetch_key(own.hashes[i]);
    return own;
  }

  PartialRows::Sources sources_of(uint32_t number) { return {sources_.data() + (number * width_), width_}; }

  void fold_record(uint32_t number, const Winner& later) {
    const bool is_first = number == winners_.size();
    if (is_first) winners_.emplace_back();
    Winner& winner = winners_[number];
    const bool wins = is_first || supersedes(later, winner);
    if (partial_) {
      sources_.resize(winners_.size() * width_);
      const PartialRows::Sources kept = sources_of(number);
      other_.assign(width_, later.record);
      if (wins) std::ranges::swap_ranges(kept, other_);
      if (!is_first && !later.deletes() && !winner.deletes()) partial_->fill(kept, other_);
    }
    if (!wins) return;
    const uint32_t first_record = is_first ? later.first_record : winner.first_record;
    winner = later;
    winner.first_record = first_record;
    winner.ordering = keys_.keep(later.ordering);
  }

  // Whether the base file's row gives way.
  bool meet_row(uint32_t number, const Winner& stored) {
    Winner& winner = winners_[number];
    winner.is_in_base = true;
    const bool wins = supersedes(winner, stored);
    if (!partial_ || winner.deletes()) return wins;
    const PartialRows::Sources logged = sources_of(number);
    other_.assign(width_, stored.record);
    result_.assign(logged.begin(), logged.end());
    if (!wins) result_.swap(other_);
    partial_->fill(result_, other_);
    partial_->add_result(result_);
    return true;
  }

  size_t number_;
  size_t passes_;
  size_t width_;
  const KeyFilter* wanted_;
  KeyTable keys_;
  KeyFilter logged_{std::vector<uint32_t>()};  // spares most rows of the base file a look into `keys_`
  std::vector<Winner> winners_;                // by the key's number
  std::mutex mutex_;
  std::vector<PlacedRecord> results_;  // a record comes several times where the base file repeats its key

  std::optional<PartialRows> partial_;
  std::vector<uint32_t> sources_;  // `width_` for each winner
  std::vector<uint32_t> other_;
  std::vector<uint32_t> result_;
};

// nullptr where the merge must go by the rule's key.
const std::vector<Field>* integer_key_of(const SliceLogs& logs) {
  const auto* updating = dynamic_cast<const UpdatingLogs*>(&logs);
  if (updating == nullptr || updating->integer_key().empty() || PartialRows::are_needed(logs)) return nullptr;
  return &updating->integer_key();
}

const std::vector<Field>& key_of(const SliceLogs& logs) {
  const std::vector<Field>* integers = integer_key_of(logs);
  return integers != nullptr ? *integers : logs.rule().key;
}

BaseKeys open_found_rows(MergeRequest& request) {
  const bool spells_keys = request.spells_keys && integer_key_of(request.logs) == nullptr;
  const FileGroups* speller = spells_keys ? request.table.layout.groups.get() : nullptr;
  std::vector<Field> key = speller != nullptr ? std::vector<Field>{} : key_of(request.logs);
  for (size_t i = 0; speller != nullptr && i < speller->rules().key.size(); ++i)
    key.push_back(*request.table.schema.find(speller->rules().key[i]));
  ColumnList columns;
  BaseKeys base{.file = {},
                .key = columns.add_stored(key),
                .ordering = columns.add_stored(request.logs.rule().ordering),
                .speller = speller};
  base.file.emplace(std::move(request.found_rows), columns);
  return base;
}

BaseKeys open_base(duckdb::ClientContext& context, MergeRequest& request) {
  if (request.base.path.empty()) return {};
  const bool is_partial = PartialRows::are_needed(request.logs);
  if (request.found_rows && !is_partial) return open_found_rows(request);
  ColumnList columns = is_partial ? request.columns : ColumnList();
  BaseKeys base{.file = {},
                .key = columns.add_stored(key_of(request.logs)),
                .ordering = columns.add_stored(request.logs.rule().ordering)};
  std::vector<std::pair<size_t, const duckdb::TableFilter*>> filters;
  // A partial update may lack the columns of the key, and then takes them from the row that it meets.
  for (const auto& [place, filter] : request.key_filters) {
    if (is_partial) break;
    filters.emplace_back(columns.add(request.columns.schema().fields[place], false), filter);
  }
  base.file.emplace(open_column_file(context, request.store, request.base, request.table), columns);
  for (const auto& [place, filter] : filters) base.file->suggest_filter(place, *filter);
  return base;
}

// Each of a scan's threads may be merging a slice, and together they keep to a quarter of the memory limit.
size_t passes_for(duckdb::ClientContext& context, const MergeRequest& request, const LogRecords& records) {
  const auto threads = static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads());
  const size_t allowed =
      duckdb::BufferManager::GetBufferManager(context).GetMaxMemory() / 4 / threads * request.threads;
  size_t needed = records.heads.SizeInBytes() + (records.heads.Count() * kBytesPerKey);
  if (PartialRows::are_needed(request.logs)) {
    // The rows that they meet are held as well, in vectors that double.
    needed += 4 * (records.values.SizeInBytes() + (records.heads.Count() * request.columns.size() * sizeof(uint32_t)));
  }
  return (needed / std::max(allowed, kLeastPassBytes)) + 1;
}

// By counting, since their numbers are dense.
std::vector<PlacedRecord> in_log_order(const std::vector<PlacedRecord>& records, size_t logged) {
  std::vector<uint32_t> places(logged);
  for (const PlacedRecord& record : records) ++places[record.record];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), uint32_t{0});
  std::vector<PlacedRecord> ordered(records.size());
  for (const PlacedRecord& record : records) ordered[places[record.record]++] = record;
  return ordered;
}

void copy_records(const duckdb::ColumnDataCollection& values, std::vector<PlacedRecord> records, MergedLogs& merged) {
  records = in_log_order(records, values.Count());
  for (const PlacedRecord& record : records) merged.positions.push_back(record.position);
  auto next = records.begin();
  DataChunk rows;
  duckdb::ColumnDataScanState scan;
  values.InitializeScan(scan);
  values.InitializeScanChunk(rows);
  for (idx_t first = 0; next != records.end() && values.Scan(scan, rows); first += rows.size()) {
    const auto is_here = [&] { return next != records.end() && next->record < first + rows.size(); };
    while (is_here()) {
      SelectionVector chosen(STANDARD_VECTOR_SIZE);
      idx_t count = 0;
      while (count < STANDARD_VECTOR_SIZE && is_here()) chosen.set_index(count++, next++->record - first);
      DataChunk copies;
      copies.InitializeEmpty(values.Types());
      copies.Slice(rows, chosen, count);
      merged.rows->Append(copies);
    }
  }
}

}  // namespace

MergedLogs merge_logs(duckdb::ClientContext& context, MergeRequest request) {
  // A collection cannot count rows that have no columns.
  if (request.columns.size() == 0) request.columns.add_stored(key_of(request.logs));
  const LogRecords records(context, request.logs, key_of(request.logs), request.columns, request.table, request.owner);
  MergedLogs merged{.replaced = {},
                    .rows = std::make_unique<duckdb::ColumnDataCollection>(
                        duckdb::BufferManager::GetBufferManager(context), request.columns.types())};
  const auto in_base_file = [&](const std::function<void()>& body) {
    try {
      body();
    } catch (...) {
      rethrow_for_file(request.owner, request.base.path);
    }
  };
  BaseKeys base;
  std::optional<KeyFilter> wanted;
  const bool are_all_keys_found = request.found_rows && dynamic_cast<const UpdatingLogs*>(&request.logs) != nullptr &&
                                  !PartialRows::are_needed(request.logs);
  in_base_file([&] {
    base = open_base(context, request);
    if (are_all_keys_found && base.file) wanted = filter_of(context, base);
  });

  std::vector<PlacedRecord> whole_records;
  const size_t passes = passes_for(context, request, records);
  for (size_t number = 0; number < passes; ++number) {
    if (context.IsInterrupted()) throw duckdb::InterruptException();
    MergePass pass(context, request, number, passes, records.heads.Count(), wanted ? &*wanted : nullptr);
    pass.fold(records);
    for_each_in_parallel(base.file ? base.file->parts() : 0, request.threads, [&](size_t part) {
      in_base_file(
          [&] { base.file->read(context, part, [&](DataChunk& rows) { pass.meet(rows, base, merged.replaced); }); });
    });
    pass.finish(base.file ? base.file->rows() : 0, merged, whole_records);
  }
  copy_records(records.values, std::move(whole_records), merged);
  return merged;
}

}  // namespace lakelet::engine
