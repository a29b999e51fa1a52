#include "engine/arrow/inputs.h"

#include "engine/arrow/batch_reader.h"
#include "engine/errors.h"
#include "engine/workspace.h"
#include "model/text.h"

namespace lakelet::engine {

struct ArrowInputs::Input {
  ArrowSource source;
  KeepsNanoseconds keeps_nanoseconds;
  // The rest is for a source that is not repeatable.
  std::mutex mutex;
  bool was_opened = false;
  std::shared_ptr<StreamPieces> unread;
};

struct ArrowInputs::Registry {
  std::mutex mutex;
  std::map<int64_t, std::shared_ptr<Input>> inputs;
  std::map<std::string, int64_t> numbers;  // by lower-case name
  int64_t next_number = 1;
};

namespace {

using duckdb::ClientContext;
using duckdb::idx_t;

constexpr const char* kStateKey = "lakelet_arrow";
// A guess that keeps a long stream on the probing side of a join.
constexpr idx_t kRowsOfLongStream = 100'000'000;

struct BoundInput final : duckdb::TableFunctionData {
  std::shared_ptr<ArrowInputs::Input> input;
  std::shared_ptr<StreamPieces> pieces;
  mutable bool is_scanned = false;

  bool SupportStatementCache() const override { return false; }
};

struct Scan final : duckdb::GlobalTableFunctionState {
  std::shared_ptr<StreamPieces> pieces;
  duckdb::vector<duckdb::column_t> columns;
  bool keeps_copies = false;
  std::atomic<size_t> next_piece = 0;

  idx_t MaxThreads() const override { return MAX_THREADS; }
};

// One thread's piece: either a batch that it converts chunk by chunk, or whole rows that it has already.
struct Lane final : duckdb::LocalTableFunctionState {
  size_t piece = 0;
  std::optional<BatchReader> batch;
  idx_t position = 0;
  idx_t end = 0;
  StreamPieces::Chunks whole_rows;

  bool has_unconverted_rows() const { return batch && position < end; }

  // Without `columns`, all of them.
  void convert(const duckdb::vector<duckdb::column_t>* columns, duckdb::DataChunk& rows) {
    rows.SetCardinality(std::min<idx_t>(STANDARD_VECTOR_SIZE, end - position));
    for (size_t i = 0; i < rows.ColumnCount(); ++i)
      batch->read(columns != nullptr ? (*columns)[i] : i, position, rows.size(), rows.data[i]);
    position += rows.size();
  }

  bool take_piece(ClientContext& context, Scan& scan) {
    batch.reset();
    const size_t number = scan.next_piece++;
    const std::optional<StreamPieces::Piece> taken = scan.pieces->take(number, scan.keeps_copies);
    if (!taken) return false;
    piece = number;
    if (!taken->batch) {
      whole_rows = scan.pieces->read_copy(*taken);
      return true;
    }
    batch.emplace(context, scan.pieces->schema(), taken->batch);
    position = taken->start;
    end = taken->start + taken->rows;
    if (!scan.keeps_copies) return true;
    while (has_unconverted_rows()) {
      whole_rows.emplace_back().Initialize(context, scan.pieces->types());
      convert(nullptr, whole_rows.back());
    }
    scan.pieces->keep_copy(number, whole_rows);
    return true;
  }
};

// The one stream of an input that is not repeatable. It belongs to the first statement that claims it.
std::shared_ptr<StreamPieces> only_stream(ClientContext& context, const std::shared_ptr<ArrowInputs::Input>& input,
                                          bool claims) {
  ArrowInputs::Reading& reading = ArrowInputs::of(context).reading_of(input);
  if (!claims) ++reading.scans;
  const std::scoped_lock lock(input->mutex);
  if (reading.pieces) return reading.pieces;
  if (!std::exchange(input->was_opened, true))
    input->unread = std::make_shared<StreamPieces>(context, input->source, input->keeps_nanoseconds);
  if (!input->unread) {
    fail(ErrorKind::kInvalid,
         "An earlier statement has read this Arrow stream, which can be read only once. Register a new one");
  }
  if (!claims) return input->unread;
  reading.pieces = std::move(input->unread);
  return reading.pieces;
}

duckdb::unique_ptr<duckdb::FunctionData> bind(ClientContext& context, duckdb::TableFunctionBindInput& call,
                                              duckdb::vector<duckdb::LogicalType>& types,
                                              duckdb::vector<std::string>& names) {
  return called_by_duckdb([&] {
    auto bound = duckdb::make_uniq<BoundInput>();
    bound->input =
        call.inputs[0].IsNull() ? nullptr : ArrowInputs::of(context).find(call.inputs[0].GetValue<int64_t>());
    if (!bound->input) fail(ErrorKind::kNotFound, "These Arrow rows are not registered any more. Register them again");
    const ArrowSource& source = bound->input->source;
    bound->pieces = source.is_repeatable
                        ? std::make_shared<StreamPieces>(context, source, bound->input->keeps_nanoseconds)
                        : only_stream(context, bound->input, false);
    names = bound->pieces->names();
    types = bound->pieces->types();
    return bound;
  });
}

duckdb::unique_ptr<duckdb::NodeStatistics> estimate(ClientContext& /*context*/, const duckdb::FunctionData* bound) {
  const auto rows = called_by_duckdb([&] { return bound->Cast<BoundInput>().pieces->count_if_short(); });
  return duckdb::make_uniq<duckdb::NodeStatistics>(rows.value_or(kRowsOfLongStream));
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start_scan(ClientContext& context,
                                                                duckdb::TableFunctionInitInput& call) {
  return called_by_duckdb([&] {
    const auto& bound = call.bind_data->Cast<BoundInput>();
    const ArrowInputs::Input& input = *bound.input;
    auto scan = duckdb::make_uniq<Scan>();
    scan->pieces = bound.pieces;
    scan->columns = call.column_ids;
    if (!input.source.is_repeatable) {
      scan->pieces = only_stream(context, bound.input, true);
      const Workspace& workspace = Workspace::of(context);
      const bool may_run_again = !workspace.is_explicit() && !workspace.written().empty();
      scan->keeps_copies = may_run_again || ArrowInputs::of(context).reading_of(bound.input).scans > 1;
    } else if (std::exchange(bound.is_scanned, true)) {
      scan->pieces = std::make_shared<StreamPieces>(context, input.source, input.keeps_nanoseconds);
      if (scan->pieces->types() != bound.pieces->types())
        fail(ErrorKind::kInvalid, "The Arrow rows changed their columns during the statement");
    }
    for (const auto& [number, type] : scan->pieces->columns().GetColumns()) {
      if (scan->keeps_copies || std::ranges::count(scan->columns, number) > 0) type->ThrowIfInvalid();
    }
    return scan;
  });
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> start_lane(duckdb::ExecutionContext& /*context*/,
                                                               duckdb::TableFunctionInitInput& /*call*/,
                                                               duckdb::GlobalTableFunctionState* /*scan*/) {
  return duckdb::make_uniq<Lane>();
}

void read(ClientContext& context, duckdb::TableFunctionInput& call, duckdb::DataChunk& rows) {
  called_by_duckdb([&] {
    auto& scan = call.global_state->Cast<Scan>();
    auto& lane = call.local_state->Cast<Lane>();
    if (lane.whole_rows.empty() && !lane.has_unconverted_rows() && !lane.take_piece(context, scan)) return;
    if (lane.whole_rows.empty()) return lane.convert(&scan.columns, rows);
    rows.ReferenceColumns(lane.whole_rows.front(), scan.columns);
    lane.whole_rows.pop_front();
  });
}

duckdb::OperatorPartitionData place_of(ClientContext& /*context*/, duckdb::TableFunctionGetPartitionInput& call) {
  return duckdb::OperatorPartitionData(call.local_state->Cast<Lane>().piece);
}

}  // namespace

ArrowInputs& ArrowInputs::of(ClientContext& context) {
  return *context.registered_state->GetOrCreate<ArrowInputs>(kStateKey);
}

ArrowInputs::ArrowInputs() : registry_(std::make_shared<Registry>()) {}

int64_t ArrowInputs::add(ArrowSource source, KeepsNanoseconds keeps_nanoseconds) {
  auto input = std::make_shared<Input>();
  input->source = std::move(source);
  input->keeps_nanoseconds = std::move(keeps_nanoseconds);
  const std::scoped_lock lock(registry_->mutex);
  registry_->inputs[registry_->next_number] = std::move(input);
  return registry_->next_number++;
}

// Releasing a stream runs the caller's code, so it waits until the lock is free.
void ArrowInputs::remove(int64_t number) {
  const std::shared_ptr<Input> input = find(number);
  readings_.erase(input);
  const std::scoped_lock lock(registry_->mutex);
  registry_->inputs.erase(number);
}

int64_t ArrowInputs::set_name(const std::string& name, int64_t number) {
  const std::scoped_lock lock(registry_->mutex);
  const int64_t before = std::exchange(registry_->numbers[to_lower(name)], number);
  if (number == 0) registry_->numbers.erase(to_lower(name));
  return before;
}

std::shared_ptr<ArrowInputs::Input> ArrowInputs::find(int64_t number) const {
  const std::scoped_lock lock(registry_->mutex);
  const auto found = registry_->inputs.find(number);
  return found == registry_->inputs.end() ? nullptr : found->second;
}

dialect::Sql ArrowInputs::query_of(int64_t number) {
  return {.text = format_text("FROM system.main.{}({})", kArrowFunction, number)};
}

void register_arrow_function(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction function(kArrowFunction, {duckdb::LogicalType::BIGINT}, read, bind, start_scan, start_lane);
  function.cardinality = estimate;
  function.get_partition_data = place_of;
  function.projection_pushdown = true;
  loader.RegisterFunction(function);
}

}  // namespace lakelet::engine
