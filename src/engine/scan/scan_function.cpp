#include "engine/scan/scan_function.h"

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/execution/operator/scan/physical_table_scan.hpp>
#include <duckdb/parallel/task_scheduler.hpp>

#include "engine/access/restricted_scan.h"
#include "engine/ast.h"
#include "engine/errors.h"
#include "engine/index/lookup.h"
#include "engine/index/matches.h"
#include "engine/scan/predicates.h"
#include "engine/scan/scan_plan.h"
#include "engine/scan/slice_queue.h"
#include "engine/time_travel.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/workspace.h"
#include "format/relocated.h"

namespace lakelet::engine {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::idx_t;
using duckdb::LogicalType;
using Description = duckdb::InsertionOrderPreservingMap<std::string>;

constexpr const char* kScanFunction = "lake_scan";
constexpr const char* kPreparedScanFunction = "lakelet_prepared_scan";
constexpr int64_t kRowsWorthAThread = 50'000;
// A join hashes its smaller side first, and only that side's keys can be searched for in the other's indexes.
constexpr idx_t kFewestRowsToSearch = 1'000'000;

ScanRequest request_for(ClientContext& context, const ScanPlan& plan, const duckdb::TableFunctionInitInput& input) {
  duckdb::vector<idx_t> projection = input.projection_ids;
  if (projection.empty()) {
    projection.resize(input.column_indexes.size());
    std::iota(projection.begin(), projection.end(), 0);
  }
  return {.source = plan.source(),
          .table = plan.table(),
          .columns = input.column_indexes,
          .filters = input.filters.get(),
          .projection = std::move(projection),
          .addresses = Workspace::of(context).addresses(),
          .store = *Workspace::of(context).database().services().store};
}

// Joins hand their filters over only when the scan starts.
ScanPlan with_join_filters(const ScanPlan& planned, const duckdb::TableFunctionInitInput& input) {
  ScanPlan plan = planned;
  const bool has_join_filters = input.op && input.op->Cast<duckdb::PhysicalTableScan>().dynamic_filters;
  if (!has_join_filters || !input.filters) return plan;
  std::vector<Predicate> predicates;
  for (const auto& [place, filter] : input.filters->filters) {
    const duckdb::ColumnIndex& column = input.column_indexes[place];
    if (!column.IsVirtualColumn())
      predicates.push_back(to_predicate(*filter, plan.table()->schema.fields[column.GetPrimaryIndex()]));
  }
  plan.narrow(Predicate::all_of(std::move(predicates)));
  return plan;
}

ScanPlan with_lookup(ClientContext& context, ScanPlan plan) {
  if (plan.lookup) plan.lookup->narrow(context, plan);
  return plan;
}

struct ScanState final : duckdb::GlobalTableFunctionState {
  ScanState(ClientContext& context, const duckdb::TableFunctionInitInput& input)
      : plan(with_lookup(context, with_join_filters(input.bind_data->Cast<ScanPlan>(), input))),
        request(request_for(context, plan, input)),
        threads(static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads())),
        queue(request, plan.listing()->files, threads) {}

  idx_t MaxThreads() const override {
    const auto by_rows = static_cast<size_t>(plan.estimated_row_count() / kRowsWorthAThread);
    return std::clamp<size_t>(std::max(by_rows, plan.listing()->files.size()), 1, threads);
  }

  ScanPlan plan;
  ScanRequest request;
  size_t threads;
  SliceQueue queue;
};

struct ThreadState final : duckdb::LocalTableFunctionState {
  std::optional<SliceReader::Cursor> cursor;
  bool is_in_part = false;
  size_t sequence = 0;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start_scan(ClientContext& context,
                                                                duckdb::TableFunctionInitInput& input) {
  return called_by_duckdb([&] {
    auto state = duckdb::make_uniq<ScanState>(context, input);
    input.bind_data->Cast<ScanPlan>().note_executed(state->plan.filter());
    return state;
  });
}

void scan(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  auto& thread = input.local_state->Cast<ThreadState>();
  called_by_duckdb([&] {
    while (!thread.is_in_part || !thread.cursor->next(output)) {
      thread.is_in_part = false;
      std::optional<SliceQueue::Work> work = input.global_state->Cast<ScanState>().queue.take(context);
      if (!work) return;
      if (!thread.cursor || &thread.cursor->reader() != work->reader.get())
        thread.cursor.emplace(context, work->reader);
      thread.cursor->start(work->part);
      thread.is_in_part = true;
      thread.sequence = work->sequence;
    }
  });
}

duckdb::unique_ptr<duckdb::NodeStatistics> cardinality(ClientContext& /*context*/, const FunctionData* bind_data) {
  return called_by_duckdb([&] {
    const auto& plan = bind_data->Cast<ScanPlan>();
    plan.note_planned();
    const auto estimate = static_cast<idx_t>(plan.estimated_row_count());
    if (plan.is_searched_by_write && estimate > 0 && estimate < kFewestRowsToSearch)
      return duckdb::make_uniq<duckdb::NodeStatistics>(kFewestRowsToSearch);
    return plan.row_count() ? duckdb::make_uniq<duckdb::NodeStatistics>(estimate, estimate)
                            : duckdb::make_uniq<duckdb::NodeStatistics>(estimate);
  });
}

duckdb::vector<duckdb::PartitionStatistics> counted_rows(ClientContext& /*context*/,
                                                         duckdb::GetPartitionStatsInput& input) {
  const std::optional<int64_t> rows = called_by_duckdb([&] { return input.bind_data->Cast<ScanPlan>().row_count(); });
  if (!rows) return {};
  duckdb::PartitionStatistics whole;
  whole.count = static_cast<idx_t>(*rows);
  whole.count_type = duckdb::CountType::COUNT_EXACT;
  return {whole};
}

Description describe_files(const ScanPlan& plan) {
  const FileListing& listing = *called_by_duckdb([&] { return plan.listing(); });
  Description description;
  description["Table"] = plan.source().label;
  description["Files read"] = std::to_string(listing.files.size());
  description["Files skipped"] = std::to_string(listing.skipped);
  if (plan.has_indexes) description["Access"] = plan.lookup ? plan.lookup->describe() : "scan";
  if (const IndexMatches* matches = plan.source().matches.get())
    description["Indexes searched"] = std::to_string(matches->files.size());
  return description;
}

Description describe_scan(const ScanState& state) {
  Description description = describe_files(state.plan);
  if (const remote::ReadCounts* reads = state.queue.remote_reads()) {
    description["Requests"] = std::to_string(reads->requests);
    description["Bytes fetched"] = std::to_string(reads->bytes);
    description["Memory cache hits"] = std::to_string(reads->memory_hits);
    description["Disk cache hits"] = std::to_string(reads->disk_hits);
  }
  return description;
}

// DuckDB copies and compares plans through their serialised form. A plan never leaves its statement, so its number
// there is enough.
void serialize(duckdb::Serializer& serializer, const duckdb::optional_ptr<FunctionData> bind_data,
               const duckdb::TableFunction& /*function*/) {
  const auto& plan = bind_data->Cast<ScanPlan>();
  serializer.WriteProperty<idx_t>(100, "plan", plan.workspace().keep_plan(plan));
}

duckdb::unique_ptr<FunctionData> deserialize(duckdb::Deserializer& deserializer, duckdb::TableFunction& /*function*/) {
  return Workspace::of(deserializer.Get<ClientContext&>())
      .kept_plan(deserializer.ReadProperty<idx_t>(100, "plan"))
      .Copy();
}

duckdb::unique_ptr<FunctionData> with_columns(const ScanPlan& plan, duckdb::vector<LogicalType>& types,
                                              duckdb::vector<std::string>& names) {
  for (const Field& field : plan.table()->schema.fields) {
    names.push_back(field.name);
    types.push_back(to_duckdb(field.type));
  }
  return plan.Copy();
}

duckdb::unique_ptr<FunctionData> bind_by_location(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                                  duckdb::vector<LogicalType>& types,
                                                  duckdb::vector<std::string>& names) {
  return called_by_duckdb([&] {
    const auto option = [&](const char* name) {
      const auto found = input.named_parameters.find(name);
      return found == input.named_parameters.end() ? duckdb::Value() : found->second;
    };
    const auto is_set = [&](const char* name) { return !option(name).IsNull() && option(name).GetValue<bool>(); };
    if (input.inputs[0].IsNull()) fail(ErrorKind::kInvalid, "lake_scan needs a table's location, not NULL");
    Workspace& workspace = Workspace::of(context);
    const std::string format = option("format").IsNull() ? "" : option("format").ToString();
    auto table = workspace.open_location(input.inputs[0].ToString(), format);
    if (is_set("relocated")) {
      if (const auto copy = as_relocated(table->log()); copy != table->log()) {
        table = std::make_shared<Transaction>(workspace.database().services(), copy, copy->latest(), table->label(),
                                              workspace.user());
      }
    }
    const bool has_version = input.named_parameters.contains("version");
    const bool has_time = input.named_parameters.contains("timestamp");
    if (has_version && has_time) fail(ErrorKind::kInvalid, "lake_scan takes a version or a timestamp, not both");
    const TableSource source = has_version || has_time
                                   ? source_as_of(context, *table, has_time, option(has_time ? "timestamp" : "version"))
                                   : workspace.source_of(table);
    return with_columns(ScanPlan(workspace, is_set("read_optimized") ? without_logs(source) : source), types, names);
  });
}

// A prepared scan has no restrictions, so a governed user must not be able to name one.
uint64_t disguise_of(const Workspace& workspace) {
  const access::Guard* guard = access::Guard::of(workspace);
  return guard != nullptr ? guard->secret() : 0;
}

duckdb::unique_ptr<FunctionData> bind_prepared(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                               duckdb::vector<LogicalType>& types, duckdb::vector<std::string>& names) {
  const Workspace& workspace = Workspace::of(context);
  if (input.inputs[0].IsNull()) throw duckdb::BinderException("%s is for Lakelet's own use", kPreparedScanFunction);
  return with_columns(workspace.kept_plan(input.inputs[0].GetValue<idx_t>() ^ disguise_of(workspace)), types, names);
}

ast::Table table_for(const ScanPlan& plan, const std::string& alias) {
  const size_t number = plan.workspace().keep_plan(plan) ^ disguise_of(plan.workspace());
  return ast::table_function(ast::call(kPreparedScanFunction, ast::constant(duckdb::Value::UBIGINT(number))), alias);
}

}  // namespace

duckdb::virtual_column_map_t scan_virtual_columns(const TableMetadata& table) {
  duckdb::virtual_column_map_t columns;
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", LogicalType::BOOLEAN));
  for (const VirtualColumn& column : {kAddressColumn, kRowIdColumn, kLastChangedColumn, kSequenceColumn}) {
    columns.emplace(column.id, duckdb::TableColumn(column.name, LogicalType::BIGINT));
  }
  if (const std::optional<RowLineage>& lineage = table.rules.row_lineage; lineage && lineage->is_selectable) {
    columns.emplace(kNamedRowIdColumn, duckdb::TableColumn(lineage->row_id.name, LogicalType::BIGINT));
    columns.emplace(kNamedLastChangedColumn, duckdb::TableColumn(lineage->last_changed.name, LogicalType::BIGINT));
  }
  for (size_t i = 0; i < table.layout.meta_columns.size(); ++i) {
    const Field& field = table.layout.meta_columns[i];
    columns.emplace(kFirstMetaColumn + i, duckdb::TableColumn(field.name, to_duckdb(field.type)));
  }
  for (size_t i = 0; i < table.schema.fields.size(); ++i) {
    const Field& field = table.schema.fields[i];
    if (has_stored_form(field.type))
      columns.emplace(kFirstStoredFormColumn + i,
                      duckdb::TableColumn(stored_form_name(field), stored_form(field.type)));
  }
  return columns;
}

duckdb::TableFunction scan_function() {
  duckdb::TableFunction function(kScanFunction, {LogicalType::VARCHAR}, scan, nullptr, start_scan);
  function.init_local = [](auto&, auto&, auto*) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<ThreadState>();
  };
  function.projection_pushdown = true;
  function.filter_pushdown = true;
  function.filter_prune = true;
  function.pushdown_expression = [](auto&, const auto&, auto&) { return true; };
  function.pushdown_complex_filter = [](ClientContext& context, duckdb::LogicalGet& get, FunctionData* plan,
                                        Filters& filters) {
    called_by_duckdb([&] { plan->Cast<ScanPlan>().push_filters(context, get, filters); });
  };
  function.cardinality = cardinality;
  function.get_partition_stats = counted_rows;
  function.statistics = [](ClientContext&, const FunctionData* plan, duckdb::column_t column) {
    return called_by_duckdb(
        [&] { return duckdb::IsVirtualColumn(column) ? nullptr : plan->Cast<ScanPlan>().statistics(column); });
  };
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData> plan) {
    return scan_virtual_columns(*plan->Cast<ScanPlan>().table());
  };
  function.get_bind_info = [](const duckdb::optional_ptr<FunctionData> plan) {
    auto entry = plan->Cast<ScanPlan>().entry;
    return entry ? duckdb::BindInfo(*entry) : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<ThreadState>().sequence);
  };
  function.table_scan_progress = [](ClientContext&, const FunctionData*,
                                    const duckdb::GlobalTableFunctionState* state) {
    return 100 * state->Cast<ScanState>().queue.progress();
  };
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    return describe_files(input.bind_data->Cast<ScanPlan>());
  };
  function.dynamic_to_string = [](duckdb::TableFunctionDynamicToStringInput& input) {
    return describe_scan(input.global_state->Cast<ScanState>());
  };
  function.serialize = serialize;
  function.deserialize = deserialize;
  return function;
}

void register_scan_functions(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction by_location = scan_function();
  by_location.bind = bind_by_location;
  by_location.named_parameters = {{"version", LogicalType::ANY},
                                  {"timestamp", LogicalType::ANY},
                                  {"format", LogicalType::VARCHAR},
                                  {"relocated", LogicalType::BOOLEAN},
                                  {"read_optimized", LogicalType::BOOLEAN}};
  loader.RegisterFunction(by_location);

  duckdb::TableFunction prepared = scan_function();
  prepared.name = kPreparedScanFunction;
  prepared.arguments = {LogicalType::UBIGINT};
  prepared.bind = bind_prepared;
  loader.RegisterFunction(prepared);
}

duckdb::unique_ptr<duckdb::TableRef> scan_of(Workspace& workspace, TableSource source, const std::string& alias) {
  ScanPlan plan(workspace, std::move(source));
  plan.is_prepared = true;
  return table_for(plan, alias);
}

duckdb::unique_ptr<duckdb::TableRef> scan_of_changes(Workspace& workspace, TableSource source,
                                                     const std::string& alias) {
  ScanPlan plan(workspace, std::move(source));
  plan.is_feed = true;
  ast::Table restricted = access::restricted_scan_of(plan, alias);
  return restricted ? std::move(restricted) : table_for(plan, alias);
}

}  // namespace lakelet::engine
