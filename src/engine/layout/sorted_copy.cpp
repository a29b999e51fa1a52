#include "engine/layout/sorted_copy.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/layout/computed_column.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/vector_views.h"
#include "engine/write/row_writer.h"
#include "table/curve.h"

namespace lakelet::engine {
namespace {

using duckdb::FlatVector;
using duckdb::LogicalType;
using duckdb::OrderByNullType;
using duckdb::OrderType;

constexpr double kRowGroupRows = 131'072;
// Halving leaves boxes of between half of this share of the writer's limit and all of it.
constexpr double kBoxShareOfLargestFile = 0.88;
constexpr double kLargestShareOfTarget = 1.5;
// Of a partition's progress.
constexpr double kSamplingShare = 0.05;

static_assert(STANDARD_VECTOR_SIZE <= Curve::kMostRows);

// The top-level columns that hold an order's keys.
class KeySources {
 public:
  KeySources(const Schema& table, std::span<const SortField> keys) {
    for (const SortField& key : keys) {
      const Field& column = table.fields[table.position_of(table.path_of(key.source).front()).value()];
      if (!schema_.position_of(column.id)) schema_.fields.push_back(column);
    }
    for (const SortField& key : keys) keys_.emplace_back(schema_, key.source, key.transform);
  }

  // For batches of those columns.
  const std::vector<KeyColumn>& keys() const { return keys_; }
  ast::Expressions columns(const std::string& alias) const {
    ast::Expressions columns;
    for (const Field& field : schema_.fields) columns.push_back(ast::column(alias, stored_form_name(field)));
    return columns;
  }

 private:
  Schema schema_;
  std::vector<KeyColumn> keys_;
};

// A stretch of the curve that starts a row group. Stretches with one output share files.
struct Stretch {
  uint64_t start = 0;
  int64_t output = 0;
};

// The sort leaves long strings where they were, and the encoder would wait for each in turn.
void prefetch_strings(duckdb::DataChunk& rows) {
  for (duckdb::Vector& column : rows.data) {
    if (column.GetType().InternalType() != duckdb::PhysicalType::VARCHAR) continue;
    if (column.GetVectorType() != duckdb::VectorType::FLAT_VECTOR) continue;
    for (const duckdb::string_t& text : std::span(FlatVector::GetData<duckdb::string_t>(column), rows.size()))
      __builtin_prefetch(text.GetData(), 0, 2);
  }
}

// Takes sorted rows. Where there are several stretches, their last column is their place on the curve.
class SortedSink final : public RowSink {
 public:
  SortedSink(DataWriter& writer, std::vector<Stretch> stretches, Order order)
      : writer_(writer), stretches_(std::move(stretches)), order_(order) {}

  Order wanted_order() const override { return order_; }
  std::unique_ptr<Lane> open_lane() override { return std::make_unique<CuttingLane>(*this); }

 private:
  class CuttingLane final : public Lane {
   public:
    explicit CuttingLane(const SortedSink& owner) : stretches_(owner.stretches_), lane_(owner.writer_) {}

    void append(duckdb::DataChunk& rows) override {
      if (stretches_.size() == 1) return write(rows);
      rows.data.back().Flatten(rows.size());
      const std::span places(FlatVector::GetData<uint64_t>(rows.data.back()), rows.size());
      for (size_t begin = 0, end = 0; begin < places.size(); begin = end) {
        const auto next = std::ranges::upper_bound(stretches_, places[begin], {}, &Stretch::start);
        end = next == stretches_.end() ? places.size() : std::ranges::lower_bound(places, next->start) - places.begin();
        const auto stretch = static_cast<size_t>(next - stretches_.begin() - 1);
        if (std::exchange(stretch_, stretch) != stretch) lane_.end_row_group();
        if (end - begin == places.size()) return write(rows);
        duckdb::DataChunk part;
        part.InitializeEmpty(rows.GetTypes());
        part.Slice(rows, duckdb::SelectionVector(begin, end - begin), end - begin);
        write(part);
      }
    }
    void start_run(uint64_t number, uint64_t lowest_open) override { lane_.start_run(number, lowest_open); }
    void finish() override { lane_.finish(); }

   private:
    void write(duckdb::DataChunk& rows) {
      prefetch_strings(rows);
      outputs_.assign(rows.size(), stretches_[stretch_].output);
      lane_.append(views_.view(rows), outputs_.data());
    }

    const std::vector<Stretch>& stretches_;
    DataWriter::SortedLane lane_;
    size_t stretch_ = 0;
    std::vector<int64_t> outputs_;
    VectorViews views_;
  };

  DataWriter& writer_;
  std::vector<Stretch> stretches_;
  Order order_;
};

// Of one partition.
class Copier {
 public:
  Copier(QueryRunner& runner, const SortedCopy& copy, std::vector<FileSlice> files, DataWriter& writer,
         Progress progress)
      : runner_(runner),
        copy_(copy),
        writer_(writer),
        table_(copy.table),
        files_(std::move(files)),
        progress_(progress) {}

  // The keys are columns of their own. DuckDB would rebuild a sorted column from its key, which turns -0.0 into 0.0,
  // and would sort text by the session's collation.
  void sort() {
    std::deque<ComputedColumn> keys;
    auto order = duckdb::make_uniq<duckdb::OrderModifier>();
    for (const SortField& field : copy_.order.keys) {
      const KeySources sources(table_->schema, {&field, 1});
      KeyColumn key = sources.keys().front();
      const LogicalType type = key.holds_bytes() ? LogicalType::BLOB : LogicalType::BIGINT;
      keys.emplace_back(runner_, type, [key](const RowBatch& batch, duckdb::Vector& result) mutable {
        key.compute(batch);
        copy_key(key, batch.rows, result);
      });
      order->orders.emplace_back(field.descending ? OrderType::DESCENDING : OrderType::ASCENDING,
                                 field.nulls_first ? OrderByNullType::NULLS_FIRST : OrderByNullType::NULLS_LAST,
                                 keys.back().of(sources.columns(copy_.alias)));
    }
    write(copy_.columns(), std::move(order), {{.output = writer_.add_output(files_.front().partition)}},
          bytes_per_row(0));
  }

  void follow_curve() {
    const KeySources sources(table_->schema, copy_.order.keys);
    std::optional<KeySample> sample(std::in_place);
    advance(kSamplingShare);
    for_each_chunk(runner_, ast::select(sources.columns(copy_.alias), scan()), [&](duckdb::DataChunk& rows) {
      VectorViews views;
      std::vector<KeyColumn> keys = sources.keys();
      const RowBatch& batch = views.view(rows);
      for (KeyColumn& key : keys) key.compute(batch);
      sample->add(keys, batch.rows);
    });
    if (sample->rows().empty()) return;

    const Curve curve(copy_.order.curve, *sample);
    const double row_bytes = bytes_per_row(sample->rows_seen());
    sample.reset();  // The sort can use its memory.
    const ComputedColumn place(runner_, LogicalType::UBIGINT,
                               [&curve, keys = sources.keys()](const RowBatch& batch, duckdb::Vector& result) mutable {
                                 for (KeyColumn& key : keys) key.compute(batch);
                                 curve.place(keys, batch.rows, FlatVector::GetData<uint64_t>(result));
                               });
    ast::Expressions columns = copy_.columns();
    columns.push_back(place.of(sources.columns(copy_.alias)));
    auto order = duckdb::make_uniq<duckdb::OrderModifier>();
    order->orders.emplace_back(OrderType::ASCENDING, OrderByNullType::NULLS_LAST,
                               ast::constant(duckdb::Value::INTEGER(static_cast<int32_t>(columns.size()))));
    write(std::move(columns), std::move(order), cut(curve, row_bytes), row_bytes);
  }

 private:
  ast::Table scan() const {
    return scan_of(runner_.workspace(), source_of_files(copy_.transaction, table_, files_), copy_.alias);
  }

  // The next query is this part of the work that is left.
  void advance(double part) {
    const double share = part * progress_.share;
    runner_.set_progress(progress_.done, share);
    progress_ = {.done = progress_.done + share, .share = progress_.share - share};
  }

  double bytes_per_row(int64_t live_rows) const {
    int64_t bytes = 0;
    int64_t rows = 0;
    for (const FileSlice& file : files_) {
      bytes += file.base.size_bytes;
      rows += file.base.row_count.value_or(0);
    }
    return static_cast<double>(std::max<int64_t>(bytes, 1)) /
           static_cast<double>(std::max({rows, live_rows, int64_t{1}}));
  }

  std::vector<Stretch> cut(const Curve& curve, double row_bytes) const {
    const double file_rows = kBoxShareOfLargestFile * static_cast<double>(table_->layout.target_file_bytes) / row_bytes;
    std::map<uint64_t, bool> starts_file{{0, true}};
    for (const uint64_t start : curve.cuts(file_rows)) starts_file.emplace(start, true);
    if (file_rows > kRowGroupRows) {
      for (const uint64_t start : curve.cuts(kRowGroupRows)) starts_file.emplace(start, false);
    }
    std::vector<Stretch> stretches;
    for (const auto& [start, is_new] : starts_file) {
      const int64_t output = is_new ? writer_.add_output(files_.front().partition) : stretches.back().output;
      stretches.push_back({.start = start, .output = output});
    }
    return stretches;
  }

  void write(ast::Expressions columns, duckdb::unique_ptr<duckdb::OrderModifier> order, std::vector<Stretch> stretches,
             double row_bytes) {
    ast::Select query = ast::select(std::move(columns), scan());
    query->modifiers.push_back(std::move(order));
    // The rows may compress less well in their new order.
    const bool is_parallel = runs_fit_in_memory(runner_.context(), static_cast<size_t>(2 * row_bytes));
    SortedSink sink(writer_, std::move(stretches), is_parallel ? RowSink::Order::kByRuns : RowSink::Order::kOneLane);
    advance(1);
    run_into_sink(runner_, std::move(query), sink);
    writer_.end_files();
  }

  QueryRunner& runner_;
  const SortedCopy& copy_;
  DataWriter& writer_;
  std::shared_ptr<const TableMetadata> table_;
  std::vector<FileSlice> files_;
  Progress progress_;
};

}  // namespace

void copy_sorted(QueryRunner& runner, const SortedCopy& copy, DataWriter& writer) {
  const auto add_bytes = [](double sum, const FileSlice& file) { return sum + 1 + file.base.size_bytes; };
  const double bytes = std::accumulate(copy.files.begin(), copy.files.end(), 0.0, add_bytes);
  Progress progress{.done = copy.progress.done, .share = 0};
  for (auto begin = copy.files.begin(), end = begin; begin != copy.files.end(); begin = end) {
    const std::string partition = begin->partition.identity();
    end = std::find_if(begin, copy.files.end(),
                       [&](const FileSlice& file) { return file.partition.identity() != partition; });
    progress = {.done = progress.done + progress.share,
                .share = copy.progress.share * std::accumulate(begin, end, 0.0, add_bytes) / bytes};
    Copier copier(runner, copy, {begin, end}, writer, progress);
    copy.order.curve == RowOrder::Curve::kNone ? copier.sort() : copier.follow_curve();
  }
}

int64_t largest_file_bytes(const RowOrder& order, int64_t target_file_bytes) {
  if (order.curve == RowOrder::Curve::kNone || target_file_bytes > INT64_MAX / 2) return target_file_bytes;
  return static_cast<int64_t>(kLargestShareOfTarget * static_cast<double>(target_file_bytes));
}

}  // namespace lakelet::engine
