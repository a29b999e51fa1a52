#include "engine/index/lookup.h"

#include <cmath>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/storage/buffer_manager.hpp>
#include <duckdb/storage/object_cache.hpp>

#include "engine/index/matches.h"
#include "engine/scan/scan_plan.h"
#include "engine/vector_views.h"
#include "engine/workspace.h"
#include "model/error.h"
#include "model/parallel.h"
#include "storage/location.h"
#include "table/best_effort.h"
#include "table/index/cache.h"
#include "table/index/paths.h"
#include "table/index/values.h"

namespace lakelet::engine {
namespace {

using Purpose = index::ValueEncoder::Purpose;

// The cache, a lookup's keys and the rows that it finds may each take this share of the memory limit.
constexpr size_t kMemoryShare = 16;
constexpr size_t kMostMemory = size_t{1} << 30;
constexpr size_t kRemoteSearchesAtOnce = 16;
constexpr size_t kProbesWorthAThread = 2000;
constexpr size_t kFileCostInProbes = 200;
// Beyond the keys' own number, an index that finds more than this share of a file's rows saves nothing.
constexpr int64_t kSelectiveShare = 20;
constexpr size_t kFewRows = 4096;
// Where opening the indexes costs more than testing the keys against the files' statistics first.
constexpr size_t kManyLocalFiles = 256;
constexpr size_t kManyRemoteFiles = 4;
constexpr size_t kMostListedKeys = 4096;

struct CacheEntry final : duckdb::ObjectCacheEntry {
  static std::string ObjectType() { return "lakelet_indexes"; }  // NOLINT(readability-identifier-naming)
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }

  index::Cache cache;
};

std::vector<ColumnBuilder> builders_for(const std::vector<Field>& fields) {
  std::vector<ColumnBuilder> builders;
  for (const Field& field : fields) builders.emplace_back(field.type);
  return builders;
}

Predicate holds_one_of(const index::SoughtKeys& keys, const std::vector<Field>& columns) {
  std::vector<ColumnBuilder> builders = builders_for(columns);
  for (const auto& key : keys.keys()) index::decode_values(keys.bytes_of(key), columns, Purpose::kKey, builders);
  std::vector<Predicate> parts;
  for (size_t i = 0; i < columns.size(); ++i) {
    const ColumnView column = builders[i].view();
    std::vector<Scalar> values;
    for (size_t row = 0; row < keys.keys().size(); ++row) values.push_back(scalar_at(column, columns[i].type, row));
    parts.push_back(Predicate::in(columns[i].id, std::move(values)));
  }
  return Predicate::all_of(std::move(parts));
}

size_t threads_for(duckdb::ClientContext& context, bool is_remote, size_t files, size_t keys) {
  if (is_remote) return kRemoteSearchesAtOnce;
  const auto threads = static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads());
  return std::clamp<size_t>(files * (keys + kFileCostInProbes) / kProbesWorthAThread, 1, threads);
}

size_t memory_share(duckdb::ClientContext& context) {
  return std::min<size_t>(duckdb::BufferManager::GetBufferManager(context).GetMaxMemory() / kMemoryShare, kMostMemory);
}

}  // namespace

index::Cache& index_cache(duckdb::ClientContext& context) {
  return duckdb::ObjectCache::GetObjectCache(context).GetOrCreate<CacheEntry>(CacheEntry::ObjectType())->cache;
}

void start_index_search(duckdb::ClientContext& context) {
  index_cache(context).start_search(memory_share(context),
                                    Workspace::of(context).database().services().environment->now());
}

IndexLookup::IndexLookup(duckdb::ClientContext& context, Options options)
    : options_(std::move(options)), memory_bytes_(memory_share(context)) {}

void IndexLookup::add_keys(duckdb::DataChunk& keys) {
  if (has_given_up_) return;
  VectorViews views;
  add_keys(views.view(keys));
}

void IndexLookup::add_keys(const std::vector<std::vector<Scalar>>& keys) {
  BatchBuilder rows(Schema{index().columns});
  for (const std::vector<Scalar>& key : keys) {
    for (size_t i = 0; i < key.size(); ++i) rows.column(i).append(key[i]);
    rows.end_row();
  }
  add_keys(rows.batch());
}

void IndexLookup::add_keys(const RowBatch& batch) {
  index::ValueEncoder encoder(index().columns, Purpose::kKey);
  std::vector<const ColumnView*> columns;
  for (size_t i = 0; i < index().columns.size(); ++i) columns.push_back(&batch.columns[i]);
  const std::scoped_lock lock(mutex_);
  if (is_sealed_) fail(ErrorKind::kInternal, "Index {} was searched before all its keys were known", index().name);
  for (size_t row = 0; row < batch.rows && !has_given_up_; ++row) {
    const std::string_view key = encoder.encode(columns, row);
    if (key.empty() && !options_.matches_nulls) continue;
    if (key.empty() || keys_->keys().size() == options_.most_keys || keys_->size_bytes() + key.size() > memory_bytes_) {
      has_given_up_ = true;
      keys_.reset();
    } else {
      keys_->add(key);
    }
  }
}

void IndexLookup::narrow(duckdb::ClientContext& context, ScanPlan& scan) {
  {
    const std::scoped_lock lock(mutex_);
    if (has_given_up_) return;
    if (!std::exchange(is_sealed_, true)) keys_->seal();
  }
  const std::string& location = scan.source().log->location();
  const size_t key_count = keys_->keys().size();
  const bool is_far = is_remote(location);
  if (key_count <= kMostListedKeys && scan.listing()->files.size() > (is_far ? kManyRemoteFiles : kManyLocalFiles))
    scan.narrow(holds_one_of(*keys_, index().columns));

  const Services& services = scan.workspace().database().services();
  index::Cache& cache = index_cache(context);
  start_index_search(context);
  const std::vector<FileSlice>& files = scan.listing()->files;
  std::vector<index::Found> found(files.size(), {.outcome = index::Found::Outcome::kMissing});
  std::atomic<int64_t> rows_left = static_cast<int64_t>(memory_bytes_ / sizeof(index::Found::Row));
  const size_t threads = threads_for(context, is_far, files.size(), key_count);
  double all_bytes = 1;
  for (const FileSlice& file : files) all_bytes += static_cast<double>(file.base.size_bytes);
  for_each_in_parallel(files.size(), threads, [&](size_t i) {
    if (context.IsInterrupted()) throw duckdb::InterruptException();
    const DataFile& file = files[i].base;
    if (!index::is_indexable(file)) return;
    const auto worth_it = static_cast<int64_t>(key_count + kFewRows) + file.row_count.value_or(0) / kSelectiveShare;
    const auto most_rows = static_cast<size_t>(std::clamp<int64_t>(rows_left, 0, worth_it));
    const index::Target target(location, file, index());
    const double share = static_cast<double>(file.size_bytes) / all_bytes;
    const auto own_threads = static_cast<size_t>(std::max(std::lround(share * static_cast<double>(threads)), 1L));
    found[i] = index::search(*services.store, cache, target, *keys_, most_rows, own_threads);
    rows_left -= std::ssize(found[i].rows) + std::ssize(found[i].carried) / int64_t{sizeof(index::Found::Row)};
    // Then it counts as missing, and is built again.
    if (found[i].outcome == index::Found::Outcome::kDamaged && options_.is_for_write)
      best_effort([&] { services.store->remove(std::span(&target.path, 1)); });
  });

  auto matches = std::make_shared<IndexMatches>();
  matches->index = index();
  matches->keys = keys_;
  for (size_t i = 0; i < files.size(); ++i) {
    if (found[i].outcome == index::Found::Outcome::kFound)
      matches->files.emplace(files[i].base.path, std::move(found[i]));
  }
  scan.use_matches(std::move(matches));
}

std::string IndexLookup::describe() const {
  if (has_given_up_) return "scan, which is cheaper for these keys";
  return format_text("index {}{}", index().name, options_.holds_all_columns ? " only" : "");
}

}  // namespace lakelet::engine
