#include <cstdlib>

#include "format/change_feed.h"
#include "format/formats.h"
#include "format/json_row_reader.h"
#include "format/slice_logs.h"
#include "format/table_details.h"
#include "format/table_upkeep.h"
#include "model/error.h"
#include "support/fake_environment.h"
#include "support/memory_store.h"
#include "targets.h"

namespace lakelet::fuzz {
namespace {

// DuckDB decodes Parquet, and has its own fuzzers. The rows of Delta's checkpoints are stored as JSON instead.
class NoParquet final : public parquet::RowReader {
 public:
  explicit NoParquet(std::shared_ptr<ObjectStore> store) : checkpoints_(std::move(store)) {}

  void read(const DataFile& file, const Schema& wanted, const std::function<void(const RowBatch&)>& consume) override {
    if (file.path.ends_with(".checkpoint.parquet")) checkpoints_.read(file, wanted, consume);
  }
  int64_t row_count(const DataFile& file) override { return file.row_count.value_or(0); }

 private:
  JsonRowReader checkpoints_;
};

const std::string& lake_folder() {
  static const std::string folder = std::getenv("LAKELET_FUZZ_LAKE");
  return folder;
}

std::shared_ptr<MemoryStore> copy_of_lake() {
  const auto disk = open_storage(system_environment());
  auto memory = std::make_shared<MemoryStore>();
  for (const ObjectInfo& file : disk->list(lake_folder(), {.recursive = true}))
    memory->put(file.path, disk->get(file.path).value());
  return memory;
}

void read_logs(const SliceLogs& logs, const Schema& schema) {
  for (size_t i = 0; i < logs.blocks().size(); ++i) {
    const LogBlock::Kind kind = logs.blocks()[i].kind;
    if (kind == LogBlock::Kind::kRecords) logs.read_records(i, schema, [](const RowBatch&) {});
    if (kind == LogBlock::Kind::kDeletes) logs.read_deletes(i, [](const RowBatch&) {});
  }
}

// Matches most files, but only once their partitions and bounds are decoded.
Predicate filter_of(const Schema& schema) {
  std::vector<Predicate> parts;
  for (const Field& field : schema.fields) {
    const Type& type = field.type;
    const auto above = [&](Scalar value) {
      parts.push_back(Predicate::compares(field.id, Comparison::kGreater, std::move(value)));
    };
    if (type.is_integer() || type.is_timestamp() || type.kind == TypeKind::kDate) above(int64_t{1});
    if (type.is_floating()) above(1.0);
    if (type.kind == TypeKind::kDecimal) above(Int128{1});
    if (type.kind == TypeKind::kString) above(std::string("a"));
  }
  return Predicate::all_of(std::move(parts));
}

void read_files(TableLog& log, const Snapshot& snapshot) {
  const std::shared_ptr<const TableMetadata> table = snapshot.metadata();
  FileQuery query{.filter = filter_of(table->schema)};
  for (const Field& field : table->schema.fields) query.statistics.push_back(field.id);
  for (const FileSlice& file : snapshot.files(query).files) {
    if (!file.position_deletes.empty()) log.read_deletes(file);
    if (!file.logs.empty()) read_logs(*log.open_logs(file, *table), table->schema);
  }
}

void read_table(TableLog& log) {
  const SnapshotPtr latest = log.latest();
  if (!latest) return;
  attempt([&] { read_files(log, *latest); });
  attempt([&] { latest->application_positions(); });
  attempt([&] {
    details_of(*latest->metadata());
    log.upkeep()->named_versions(*latest);
    for (const char* name : {"snapshots", "history", "manifests", "partitions", "files"}) log.inspect(*latest, name);
  });
  attempt([&] { log.retained_files(*latest, {}); });
  attempt([&] {
    const std::unique_ptr<FeedHistory> feed = log.change_feed()->history(latest, {});
    feed->read(0, feed->entries.size(), true, [](const FeedCommit&) {});
  });
  const std::vector<HistoryEntry> history = log.history(*latest, std::nullopt);
  if (history.size() > 1) log.changes_between(*log.at(history[history.size() / 2].version), *latest);
}

}  // namespace

void table_file(std::string_view bytes) {
  static const std::shared_ptr<MemoryStore> store = copy_of_lake();
  const std::string name(bytes.substr(0, bytes.find('\n')));
  const std::string path = lake_folder() + "/" + name;
  const std::optional<std::string> original = store->get(path);
  if (!original || name.size() == bytes.size()) fail(ErrorKind::kNotFound, "The input names no file of the lake");
  store->put(path, reframed(bytes.substr(name.size() + 1)));
  attempt([&] {
    Formats formats({store, std::make_shared<FakeEnvironment>(), std::make_shared<NoParquet>(store)});
    if (const auto log = formats.detect(lake_folder() + "/" + name.substr(0, name.find('/')))) read_table(*log);
  });
  store->put(path, *original);
}

}  // namespace lakelet::fuzz
