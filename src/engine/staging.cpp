#include "engine/staging.h"

#include <duckdb/main/extension/extension_loader.hpp>

#include "engine/dialect/lexer.h"
#include "engine/dispatch.h"
#include "engine/errors.h"
#include "engine/names.h"
#include "engine/types.h"
#include "engine/upkeep/after_commit.h"
#include "engine/vector_import.h"
#include "engine/write/change_query.h"
#include "storage/location.h"
#include "table/auto_compaction.h"

namespace lakelet::engine {

struct StagedRows::State final : duckdb::ClientContextState {
  const Schema* schema = nullptr;
  const RowBatch* rows = nullptr;
};

namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::unique_ptr;

// The rows that a thread takes at once. Fewer than a row group's would make small ones.
constexpr size_t kShareRows = 60 * STANDARD_VECTOR_SIZE;

std::shared_ptr<StagedRows::State> staged_in(ClientContext& context) {
  const auto state = context.registered_state->GetOrCreate<StagedRows::State>("lakelet_staged_rows");
  return {state.get(), [state](const StagedRows::State*) {}};
}

struct Scan final : duckdb::GlobalTableFunctionState {
  std::shared_ptr<StagedRows::State> staged;
  duckdb::vector<duckdb::column_t> columns;
  std::atomic<size_t> next_share = 0;

  idx_t MaxThreads() const override { return (staged->rows->rows / kShareRows) + 1; }
};

struct Share final : duckdb::LocalTableFunctionState {
  size_t number = 0;
  size_t next = 0;
  size_t end = 0;
};

unique_ptr<duckdb::FunctionData> bind(ClientContext& context, duckdb::TableFunctionBindInput& /*input*/,
                                      duckdb::vector<duckdb::LogicalType>& types, duckdb::vector<std::string>& names) {
  const Schema* schema = staged_in(context)->schema;
  if (schema == nullptr) throw_to_duckdb(Error(ErrorKind::kInvalid, "lakelet_staged_rows() is for lakelet ingest"));
  for (const Field& field : schema->fields) {
    names.push_back(field.name);
    types.push_back(to_duckdb(field.type));
  }
  return duckdb::make_uniq<duckdb::TableFunctionData>();
}

unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context, duckdb::TableFunctionInitInput& input) {
  auto scan = duckdb::make_uniq<Scan>();
  scan->staged = staged_in(context);
  scan->columns = input.column_ids;
  return scan;
}

unique_ptr<duckdb::LocalTableFunctionState> start_thread(duckdb::ExecutionContext& /*context*/,
                                                         duckdb::TableFunctionInitInput& /*input*/,
                                                         duckdb::GlobalTableFunctionState* /*scan*/) {
  return duckdb::make_uniq<Share>();
}

void read(ClientContext& /*context*/, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  auto& scan = input.global_state->Cast<Scan>();
  auto& share = input.local_state->Cast<Share>();
  const RowBatch& rows = *scan.staged->rows;
  if (share.next == share.end) {
    share.number = scan.next_share++;
    share.next = std::min(rows.rows, share.number * kShareRows);
    share.end = std::min(rows.rows, share.next + kShareRows);
  }
  const size_t count = std::min<size_t>(STANDARD_VECTOR_SIZE, share.end - share.next);
  called_by_duckdb([&] {
    for (size_t i = 0; i < scan.columns.size(); ++i) {
      if (const duckdb::column_t column = scan.columns[i]; column < rows.columns.size())
        import_column(rows.columns[column], scan.staged->schema->fields[column].type, share.next, count,
                      output.data[i]);
    }
  });
  output.SetCardinality(count);
  share.next += count;
}

}  // namespace

StagedRows::StagedRows(Connection& connection, const Schema& schema, const RowBatch& rows) {
  connection.execute([&](QueryRunner& runner) {
    state_ = staged_in(runner.context());
    return Outcome{};
  });
  state_->schema = &schema;
  state_->rows = &rows;
}

StagedRows::~StagedRows() { state_->schema = nullptr; }

void register_staged_rows(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction function("lakelet_staged_rows", {}, read, bind, start, start_thread);
  function.projection_pushdown = true;
  function.cardinality = [](ClientContext& context, const duckdb::FunctionData*) {
    const idx_t rows = staged_in(context)->rows->rows;
    return duckdb::make_uniq<duckdb::NodeStatistics>(rows, rows);
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<Share>().number);
  };
  loader.RegisterFunction(function);
}

TableState state_of(Connection& connection, std::string_view table) {
  TableState state;
  connection.execute([&](QueryRunner& runner) {
    std::optional<TableName> name;
    runner.with_binder([&](duckdb::Binder&) { name = resolve_name(runner.context(), dialect::parse_name(table)); });
    if (!name) fail(ErrorKind::kInvalid, "{} is not a table of the lake", table);
    const bool is_location = format_of_location_schema(name->space).has_value();
    if (!is_location) state.space = dialect::quote(name->space, '"');
    if (!is_location && !runner.workspace().find(*name)) return Outcome{};
    try {
      const std::shared_ptr<Transaction> transaction = runner.workspace().open(*name);
      state.metadata = transaction->view()->metadata();
      state.positions = transaction->view()->application_positions();
      state.is_remote = is_remote(transaction->log()->location());
      if (const SnapshotPtr& base = transaction->base()) {
        const TableUpkeep* upkeep = transaction->log()->upkeep();
        state.version = base->version();
        state.calls_for_compaction = upkeep != nullptr && is_compaction_round(upkeep->commit_count(*base) + 1);
      }
    } catch (const Error& error) {
      if (!is_location || error.kind() != ErrorKind::kNotFound) throw;
    }
    return Outcome{};
  });
  return state;
}

int64_t last_commit_micros(Connection& connection) {
  Timestamp time{};
  connection.execute([&](QueryRunner& runner) {
    time = last_commit_time(runner);
    return Outcome{};
  });
  return time.time_since_epoch().count();
}

std::vector<bool> rows_that_break(Connection& connection, const Schema& schema, const RowBatch& rows,
                                  const CheckConstraint& check) {
  const StagedRows staged(connection, schema, rows);
  std::vector<bool> is_broken;
  connection.execute([&](QueryRunner& runner) {
    auto query = runner.parse_query({.text = format_text("SELECT 1 FROM {}", StagedRows::kTable)});
    query->node->Cast<duckdb::SelectNode>().select_list = ast::list(breaks(check, schema));
    const auto result = runner.run(std::move(query));
    while (const auto chunk = result->Fetch()) {
      const bool* values = duckdb::FlatVector::GetData<bool>(chunk->data[0]);
      is_broken.insert(is_broken.end(), values, values + chunk->size());
    }
    return Outcome{};
  });
  return is_broken;
}

Schema columns_of(Connection& connection, std::string_view query) {
  Schema schema;
  connection.execute([&](QueryRunner& runner) {
    const auto result = runner.run(runner.parse_query({.text = format_text("FROM ({}) LIMIT 0", query)}));
    for (size_t i = 0; i < result->names.size(); ++i)
      schema.fields.push_back(field_from_duckdb(result->names[i], result->types[i]));
    return Outcome{};
  });
  return schema;
}

bool try_to_alter(Connection& connection, std::string_view statement) {
  bool is_done = true;
  connection.execute([&](QueryRunner& runner) {
    try {
      PipeCopies pipes;
      return Dispatcher(runner).run(statement, false, pipes).outcome;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported && error.kind() != ErrorKind::kInvalid) throw;
      is_done = false;
      return Outcome{};
    }
  });
  return is_done;
}

}  // namespace lakelet::engine
