#include "engine/distributed/staging.h"

#include <duckdb/common/types/hash.hpp>
#include <set>

#include "engine/collation.h"
#include "engine/errors.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/variant/stored_form.h"
#include "engine/vector_views.h"
#include "engine/write/assignments.h"
#include "engine/write/row_functions.h"
#include "engine/write/row_writer.h"
#include "engine/write/written_keys.h"
#include "model/file_groups.h"
#include "table/pending_files.h"

namespace lakelet::engine::distributed {
namespace {

using duckdb::DataChunk;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;

constexpr const char* kNew = "incoming";
constexpr const char* kStored = "stored";
constexpr int kRowBits = 40;
constexpr int32_t kNoRoute = -1;

// In a key that is not the table's own, NULL matches NULL.
ast::Expression match_by(const TableMetadata& table, const std::vector<FieldId>& key) {
  if (key == table.primary_key) return have_same_key(table, kNew, kStored);
  ast::Expression all;
  for (const FieldId id : key) {
    const Field& field = *table.schema.find(id);
    ast::Expression given = by_its_bytes(field, ast::column(kNew, field.name));
    all = ast::both(std::move(all), ast::compare(duckdb::ExpressionType::COMPARE_NOT_DISTINCT_FROM,
                                                 ast::column(kStored, field.name), std::move(given)));
  }
  return all;
}

// Names files, and commits none.
class Stager final : public Committer {
 public:
  Stager(const JobFolder& folder, Environment& environment) : folder_(folder), environment_(environment) {}

  std::string new_file_path(const TableMetadata& /*table*/, const Partition& /*partition*/,
                            FileRole /*role*/) override {
    return folder_.path_of(environment_.random_uuid() + ".rows");
  }
  PublishResult publish(const SnapshotPtr& /*parent*/, const Change& /*change*/) override { return resolve(); }
  PublishResult resolve() override { fail(ErrorKind::kInternal, "Staged rows cannot be committed"); }
  void tidy(Version /*committed*/) override {}
  void abandon() override {}

 private:
  const JobFolder& folder_;
  Environment& environment_;
};

// Keeps a part's rows in their order, each followed by its place among all the rows of the job.
class NumberingSink final : public RowSink {
 public:
  NumberingSink(Spool& rows, int64_t first) : rows_(rows), first_(first) {}

  Order wanted_order() const override { return Order::kOneLane; }
  std::unique_ptr<Lane> open_lane() override { return std::make_unique<NumberingLane>(*this); }

 private:
  class NumberingLane final : public Lane {
   public:
    explicit NumberingLane(NumberingSink& owner) : owner_(owner) {}

    void append(DataChunk& rows) override {
      DataChunk numbered;
      for (duckdb::Vector& column : rows.data) numbered.data.emplace_back(column);
      numbered.data.emplace_back(LogicalType::BIGINT);
      numbered.data.back().Sequence(owner_.first_ + static_cast<int64_t>(owner_.rows_.rows().Count()), 1, rows.size());
      numbered.data.back().Flatten(rows.size());
      numbered.SetCardinality(rows);
      owner_.rows_.append(numbered);
    }
    void start_run(uint64_t /*number*/, uint64_t /*lowest_open*/) override {}
    void finish() override {}

   private:
    NumberingSink& owner_;
  };

  Spool& rows_;
  int64_t first_;
};

class Router {
 public:
  Router(QueryRunner& runner, const JobDescription& job, PinnedTable& pinned, int64_t part)
      : runner_(runner),
        job_(job),
        pinned_(pinned),
        table_(pinned.writable_metadata(job.changes_metadata)),
        has_buckets_(table_->layout.groups && table_->layout.groups->rules().has_buckets),
        first_(part << kRowBits) {}

  StagedRows run(ast::Query query, const JobFolder& folder) {
    gather(std::move(query));
    routes_.assign(rows_->rows().Count(), kNoRoute);
    if (routes_.empty()) return {};
    if (job_.meets_stored_rows && !has_buckets_) find_holders();
    write(folder);
    return std::move(result_);
  }

 private:
  void gather(ast::Query query) {
    std::optional<NumberingSink> sink;
    const auto build = [&](duckdb::Binder& binder) {
      BoundSource source = bind_source(binder, std::move(query), {}, kNew);
      std::map<size_t, size_t> given;
      for (size_t i = 0; i < source.names.size(); ++i) {
        if (!given.emplace(column_position(table_->schema, source.names[i]), i).second)
          fail(ErrorKind::kInvalid, R"(The rows have column "{}" twice. Leave one out)", source.names[i]);
      }
      ast::Expressions columns;
      duckdb::vector<LogicalType> types;
      for (const auto& [position, i] : given) {
        const Field& field = table_->schema.fields[position];
        result_.columns.push_back(field.id);
        columns.push_back(stored_in(field, source.column(i)));
        types.push_back(stored_form(field.type));
      }
      for (const FieldId id : job_.key) place_of(id);
      staged_ = staged_metadata(*table_, result_.columns);
      types.emplace_back(LogicalType::BIGINT);
      sink.emplace(rows_.emplace(runner_.context(), std::move(types)), first_);
      return ast::select(std::move(columns), std::move(source.table));
    };
    run_into_sink(runner_, {.build = build, .sink = [&]() -> RowSink& { return *sink; }});
  }

  size_t place_of(FieldId key) const {
    const auto found = std::ranges::find(result_.columns, key);
    if (found != result_.columns.end()) return static_cast<size_t>(found - result_.columns.begin());
    fail(ErrorKind::kInvalid, R"(Workers route rows by their key, and these lack its column "{}". Give it a value)",
         table_->schema.find(key)->name);
  }

  void find_holders() {
    TableSource stored = pinned_.whole(table_);
    find_holders_in(stored);
    if (table_->layout.groups) {
      // A key that a log has deleted goes back to its group, whose base file must then lose it.
      std::vector<FileSlice> logged = stored.snapshot->files({}).files;
      std::erase_if(logged, [](const FileSlice& slice) { return slice.logs.empty(); });
      if (!logged.empty()) find_holders_in(without_logs(pinned_.source_of(table_, std::move(logged))));
    }
    for (auto& [number, holder] : holders_) result_.holders.push_back(std::move(holder));
    result_.links.assign(links_.begin(), links_.end());
  }

  void find_holders_in(TableSource stored) {
    duckdb::vector<std::string> names = column_names(staged_->schema);
    names.pop_back();
    ast::Table matches = ast::join(duckdb::JoinType::INNER, scan_of(runner_.workspace(), std::move(stored), kStored),
                                   ast::rows_of(rows_->rows(), names, kNew), match_by(*table_, job_.key));
    ast::Expressions columns = ast::list(ast::column(kNew, kArrivalColumn), ast::column(kStored, kAddressColumn.name));
    std::mutex mutex;
    for_each_chunk(runner_, ast::select(std::move(columns), std::move(matches)), [&](DataChunk& found) {
      found.Flatten();
      const auto* arrivals = FlatVector::GetData<int64_t>(found.data[0]);
      const auto* addresses = FlatVector::GetData<int64_t>(found.data[1]);
      const std::scoped_lock lock(mutex);
      for (idx_t i = 0; i < found.size(); ++i) {
        const int32_t route = route_of_file(RowAddresses::file_number(addresses[i]));
        int32_t& taken = routes_[arrivals[i] - first_];
        if (taken != kNoRoute && taken != route) links_.emplace(taken, route);
        taken = route;
      }
    });
  }

  int32_t route_of_file(size_t number) {
    auto& [key, route] = holders_[number];
    if (key.empty()) {
      key = key_of(runner_.workspace().addresses().file(number).slice);
      route = static_cast<int64_t>(duckdb::Hash(key.data(), key.size()) % job_.routes);
    }
    return static_cast<int32_t>(route);
  }

  void route_by_bucket(DataChunk& rows, int64_t* routes) {
    const FileGroups& groups = *table_->layout.groups;
    groups.check_writable();
    std::vector<ColumnView> key;
    const RowBatch& batch = views_.view(rows);
    for (const FieldId id : groups.rules().key) key.push_back(batch.columns[place_of(id)]);
    ColumnBuilder spelled({.kind = TypeKind::kString});
    groups.spell_keys(key, rows.size(), false, spelled);
    const ColumnView keys = spelled.view();
    for (idx_t i = 0; i < rows.size(); ++i)
      routes[i] = groups.bucket_of_key(keys.value<StringRef>(i).view()) % job_.routes;
  }

  void route_by_key(DataChunk& rows, const int32_t* found, int64_t* routes) const {
    duckdb::vector<idx_t> key;
    for (const FieldId id : job_.key) key.push_back(place_of(id));
    duckdb::Vector hashes(LogicalType::HASH);
    rows.Hash(key, hashes);
    hashes.Flatten(rows.size());
    for (idx_t i = 0; i < rows.size(); ++i) {
      const duckdb::hash_t hash = FlatVector::GetData<duckdb::hash_t>(hashes)[i];
      routes[i] = found[i] != kNoRoute ? found[i] : static_cast<int64_t>(hash % job_.routes);
    }
  }

  void write(const JobFolder& folder) {
    const Services& services = runner_.workspace().database().services();
    const TableSource nothing = pinned_.source_of(staged_, {});
    Transaction owner(services, nothing.log, nothing.snapshot, nothing.label, "");
    owner.begin_writing(std::make_unique<Stager>(folder, *services.environment));
    RowWriter writer(runner_, owner, staged_, FileRole::kStaged, {});
    {
      const std::unique_ptr<RowSink::Lane> lane = writer.open_lane();
      const int32_t* found = routes_.data();
      for (DataChunk& rows : rows_->rows().Chunks()) {
        runner_.check_cancelled();
        DataChunk routed;
        duckdb::Vector routes(LogicalType::BIGINT);
        has_buckets_ ? route_by_bucket(rows, FlatVector::GetData<int64_t>(routes))
                     : route_by_key(rows, found, FlatVector::GetData<int64_t>(routes));
        found += rows.size();
        for (duckdb::Vector& column : rows.data) routed.data.emplace_back(column);
        routed.data.push_back(std::move(routes));
        routed.SetCardinality(rows);
        lane->append(routed);
      }
      lane->finish();
    }
    owner.apply({.added = writer.finish()});
    result_.files = owner.hand_over().added;
    // The driver holds every part's files, and needs only the bounds of their keys.
    for (FileSlice& file : result_.files) {
      std::erase_if(file.base.statistics.columns,
                    [&](const auto& column) { return std::ranges::count(job_.key, column.first) == 0; });
    }
  }

  QueryRunner& runner_;
  const JobDescription& job_;
  PinnedTable& pinned_;
  std::shared_ptr<const TableMetadata> table_;
  bool has_buckets_;
  int64_t first_;

  std::shared_ptr<const TableMetadata> staged_;
  std::optional<Spool> rows_;
  std::vector<int32_t> routes_;                                // of the rows whose keys are stored
  std::map<size_t, std::pair<std::string, int64_t>> holders_;  // by their numbers in RowAddresses
  std::set<std::pair<int64_t, int64_t>> links_;
  VectorViews views_;
  StagedRows result_;
};

// Holds for every value of the column in the files.
Predicate range_of(const Field& column, const std::vector<FileSlice>& files) {
  if (column.type.is_floating()) return Predicate::always();
  Scalar lower;
  Scalar upper;
  for (const FileSlice& file : files) {
    const ColumnStatistics* own = file.base.statistics.find(column.id);
    if (own == nullptr || own->null_count != 0 || is_null(own->lower) || is_null(own->upper))
      return Predicate::always();
    if (is_null(lower) || compare(own->lower, lower) < 0) lower = own->lower;
    if (is_null(upper) || compare(own->upper, upper) > 0) upper = own->upper;
  }
  return Predicate::all_of({Predicate::compares(column.id, Comparison::kGreaterOrEqual, lower),
                            Predicate::compares(column.id, Comparison::kLessOrEqual, upper)});
}

class StagedKeys final : public KeySet {
 public:
  StagedKeys(QueryRunner& runner, const Transaction& transaction, const std::vector<FieldId>& key,
             const std::vector<FieldId>& columns, std::vector<FileSlice> files)
      : runner_(runner), transaction_(transaction), table_(transaction.view()->metadata()), key_(key) {
    std::vector<Predicate> ranges;
    for (const FieldId id : key) ranges.push_back(range_of(*table_->schema.find(id), files));
    bounds_ = Predicate::all_of(std::move(ranges));
    staged_ = engine::source_of_files(transaction, staged_metadata(*table_, columns), std::move(files));
  }

  Predicate bounds() const override { return bounds_; }

  bool found_in(std::span<const FileSlice> files) const override {
    Workspace& workspace = runner_.workspace();
    const TableSource stored = engine::source_of_files(transaction_, table_, {files.begin(), files.end()});
    ast::Table matches = ast::join(duckdb::JoinType::SEMI, scan_of(workspace, stored, kStored),
                                   scan_of(workspace, staged_, kNew), match_by(*table_, key_));
    return runner_.first_row(ast::select(ast::list(ast::constant(duckdb::Value(true))), std::move(matches)))
        .has_value();
  }

 private:
  QueryRunner& runner_;
  const Transaction& transaction_;
  std::shared_ptr<const TableMetadata> table_;
  std::vector<FieldId> key_;
  TableSource staged_;
  Predicate bounds_;
};

}  // namespace

std::shared_ptr<const TableMetadata> staged_metadata(const TableMetadata& table, const std::vector<FieldId>& columns) {
  auto staged = std::make_shared<TableMetadata>();
  std::vector<Field>& fields = staged->schema.fields;
  const auto add = [&](FieldId id, const std::string& name, const Type& type) {
    fields.push_back({.id = id, .name = name, .type = type, .stored_name = format_text("c{}", fields.size())});
  };
  for (const FieldId id : columns) add(id, table.schema.find(id)->name, table.schema.find(id)->type);
  const auto highest = static_cast<int32_t>(table.schema.highest_id());
  add(FieldId{highest + 1}, kArrivalColumn, {TypeKind::kInt64});
  add(FieldId{highest + 2}, "\x1froute", {TypeKind::kInt64});
  staged->partition_specs.front().fields.push_back({.source = fields.back().id, .name = "route"});
  return staged;
}

int64_t route_of_staged(const FileSlice& file) { return std::get<int64_t>(file.partition.values.at(0)); }

StagedRows stage_rows(QueryRunner& runner, const JobDescription& job, PinnedTable& table, const JobFolder& folder,
                      int64_t part, ast::Query rows) {
  Router router(runner, job, table, part);
  return in_context("Cannot write table " + job.pin.label, [&] { return router.run(std::move(rows), folder); });
}

std::shared_ptr<const KeySet> staged_keys(QueryRunner& runner, const Transaction& transaction,
                                          const std::vector<FieldId>& key, const std::vector<FieldId>& columns,
                                          std::vector<FileSlice> files) {
  return std::make_shared<StagedKeys>(runner, transaction, key, columns, std::move(files));
}

}  // namespace lakelet::engine::distributed
