#include "engine/load/scan.h"

#include "engine/load/load.h"

namespace lakelet::engine::load {
namespace {

constexpr const char* kFunction = "lakelet_load";
constexpr duckdb::idx_t kRowsPerThread = 2000;

duckdb::idx_t likely_rows(const GroupScan& scan) {
  int64_t rows = 0;
  for (const Input* input : scan.group.inputs) rows += input->likely_rows;
  return static_cast<duckdb::idx_t>(rows);
}

struct Loan final : duckdb::ClientContextState {
  const GroupScan* scan = nullptr;
};

struct Binding final : duckdb::TableFunctionData {
  const GroupScan* scan = nullptr;
};

// Each thread takes a file of its own while there are any, and then helps with the others'.
class Queue final : public duckdb::GlobalTableFunctionState {
 public:
  struct Entry {
    const Input* input = nullptr;
    std::mutex opening{};
    std::unique_ptr<OpenInput> open{};
    std::atomic<bool> is_open = false;
  };

  explicit Queue(const GroupScan& scan) : scan_(scan) {}

  duckdb::idx_t MaxThreads() const override {
    return std::max<size_t>(scan_.group.inputs.size(), likely_rows(scan_) / kRowsPerThread + 1);
  }

  // `finished` has no more to hand out. nullptr at the end.
  std::shared_ptr<Entry> next(const std::shared_ptr<Entry>& finished) {
    const std::scoped_lock lock(mutex_);
    std::erase(started_, finished);
    if (next_ == scan_.group.inputs.size()) return started_.empty() ? nullptr : started_[helpers_++ % started_.size()];
    started_.push_back(std::make_shared<Entry>());
    started_.back()->input = scan_.group.inputs[next_++];
    return started_.back();
  }

  std::unique_ptr<OpenInput::Reader> reader_of(Entry& entry) const {
    const std::scoped_lock lock(entry.opening);
    if (!entry.open) entry.open = open_input(scan_, *entry.input);
    entry.is_open = true;
    return entry.open->reader();
  }

  double progress() const {
    const std::scoped_lock lock(mutex_);
    auto done = static_cast<double>(next_ - started_.size());
    for (const auto& entry : started_) done += entry->is_open ? entry->open->progress() : 0;
    return done / static_cast<double>(std::max<size_t>(scan_.group.inputs.size(), 1));
  }

 private:
  const GroupScan& scan_;
  mutable std::mutex mutex_;
  size_t next_ = 0;
  size_t helpers_ = 0;
  std::vector<std::shared_ptr<Entry>> started_;
};

struct Lane final : duckdb::LocalTableFunctionState {
  std::shared_ptr<Queue::Entry> entry;
  std::unique_ptr<OpenInput::Reader> reader;
};

duckdb::unique_ptr<duckdb::FunctionData> bind(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& /*input*/,
                                              duckdb::vector<duckdb::LogicalType>& types,
                                              duckdb::vector<std::string>& names) {
  return called_by_duckdb([&] {
    const auto loan = context.registered_state->Get<Loan>(kFunction);
    if (!loan) fail(ErrorKind::kInvalid, "{} is for Lakelet's own use; load files with COPY", kFunction);
    auto binding = duckdb::make_uniq<Binding>();
    binding->scan = loan->scan;
    types = loan->scan->types();
    for (const size_t column : loan->scan->group.columns) names.push_back(loan->scan->plan.columns[column].field.name);
    return binding;
  });
}

void scan(duckdb::ClientContext& /*context*/, duckdb::TableFunctionInput& input, duckdb::DataChunk& rows) {
  auto& queue = input.global_state->Cast<Queue>();
  auto& lane = input.local_state->Cast<Lane>();
  called_by_duckdb([&] {
    while (!lane.reader || !reading(lane.entry->input->file, [&] { return lane.reader->next(rows); })) {
      lane.reader.reset();
      rows.Reset();
      lane.entry = queue.next(lane.entry);
      if (!lane.entry) return;
      lane.reader = reading(lane.entry->input->file, [&] { return queue.reader_of(*lane.entry); });
    }
  });
}

}  // namespace

LentScan::LentScan(const GroupScan& scan) : context_(scan.context) {
  context_.registered_state->GetOrCreate<Loan>(kFunction)->scan = &scan;
}

LentScan::~LentScan() { context_.registered_state->Remove(kFunction); }

dialect::Sql LentScan::query() { return {.text = format_text("FROM system.main.{}()", kFunction)}; }

void register_load_function(duckdb::ExtensionLoader& loader) {
  using duckdb::ClientContext;
  duckdb::TableFunction function(kFunction, {}, scan, bind);
  function.init_global = [](ClientContext&, duckdb::TableFunctionInitInput& input) {
    return duckdb::unique_ptr<duckdb::GlobalTableFunctionState>(
        duckdb::make_uniq<Queue>(*input.bind_data->Cast<Binding>().scan));
  };
  function.init_local = [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
                           duckdb::GlobalTableFunctionState*) {
    return duckdb::unique_ptr<duckdb::LocalTableFunctionState>(duckdb::make_uniq<Lane>());
  };
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* binding) {
    return duckdb::make_uniq<duckdb::NodeStatistics>(likely_rows(*binding->Cast<Binding>().scan));
  };
  function.table_scan_progress = [](ClientContext&, const duckdb::FunctionData*,
                                    const duckdb::GlobalTableFunctionState* queue) {
    return 100 * queue->Cast<Queue>().progress();
  };
  loader.RegisterFunction(function);
}

}  // namespace lakelet::engine::load
