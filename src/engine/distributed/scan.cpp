#include "engine/dialect/dialects.h"
#include "engine/distributed/pinned_table.h"
#include "engine/distributed/planning.h"
#include "engine/errors.h"
#include "engine/outcome.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/scan_plan.h"
#include "engine/time_travel.h"
#include "model/slice_bytes.h"

namespace lakelet::engine::distributed {
namespace {

ast::Select query_of(QueryRunner& runner, const ScanTask& task, TableSource source) {
  const std::string& alias = task.pin.name.name;
  ast::Expressions columns;
  for (const std::string& name : task.columns) columns.push_back(ast::column(alias, name));
  if (columns.empty()) columns.push_back(ast::star());
  const SqlDialect sql_dialect = runner.workspace().database().dialect();
  return ast::select(
      std::move(columns), scan_of(runner.workspace(), std::move(source), alias),
      task.filter.empty() ? nullptr : runner.parse_expression(dialect::respell(task.filter, sql_dialect)));
}

TableSource source_at(QueryRunner& runner, const std::shared_ptr<Transaction>& table, const AsOf& as_of) {
  std::vector<duckdb::Value> given;
  if (as_of.version) given.push_back(duckdb::Value::BIGINT(*as_of.version));
  if (as_of.name) given.emplace_back(*as_of.name);
  if (as_of.timestamp) given.emplace_back(*as_of.timestamp);
  if (given.size() > 1)
    fail(ErrorKind::kInvalid, "A scan of table {} takes a version or a timestamp, not both", table->label());
  if (given.empty()) return runner.workspace().source_of(table);
  TableSource source;
  runner.with_binder([&](duckdb::Binder&) {
    source = source_as_of(runner.context(), *table, as_of.timestamp.has_value(), given.front());
  });
  return source;
}

class PinnedScan final : public ScanPlanner {
 public:
  PinnedScan(Connection& connection, std::string_view table_name, const AsOf& as_of) : connection_(connection) {
    run_once(connection, [&](QueryRunner& runner) {
      if (runner.workspace().is_explicit())
        fail(ErrorKind::kInvalid, "Workers cannot see a transaction's changes. Plan the scan outside BEGIN");
      const TableName name = table_named(runner, dialect::parse_name(table_name));
      const std::shared_ptr<Transaction> table = runner.workspace().open(name);
      source_ = source_at(runner, table, as_of);
      pin_ = pin_of(runner, name, *table, source_.snapshot, *source_.snapshot->metadata());
    });
  }

  int64_t version() const override { return static_cast<int64_t>(source_.snapshot->version()); }

  Task empty_task(const WantedRows& wanted) override {
    return {.bytes = encode(ScanTask{.pin = pin_, .columns = wanted.columns, .filter = wanted.filter}), .rows = 0};
  }

  std::vector<Task> plan(const WantedRows& wanted, const TaskSizes& sizes) override {
    ScanTask message{.pin = pin_, .columns = wanted.columns, .filter = wanted.filter};
    const Chosen chosen = choose_files(message);
    message.pin.filter = chosen.filter;
    const std::vector<FileSlice>& files = chosen.listing->files;
    if (files.empty()) return {empty_task(wanted)};

    std::vector<int64_t> bytes;
    for (const FileSlice& file : files) bytes.push_back(stored_bytes(file));
    std::vector<Task> tasks;
    size_t begin = 0;
    for (const size_t end : cut_into_tasks(bytes, sizes)) {
      message.files.assign(files.begin() + begin, files.begin() + end);
      begin = end;
      Task& task = tasks.emplace_back(Task{.bytes = encode(message)});
      count_files(message.files, task);
      if (chosen.keeps_all_rows) task.rows = 0;
      for (const FileSlice& file : message.files)
        task.rows = task.rows && file.live_rows() ? std::optional(*task.rows + *file.live_rows()) : std::nullopt;
    }
    return tasks;
  }

 private:
  struct Chosen {
    std::shared_ptr<const FileListing> listing{};
    Predicate filter{};
    bool keeps_all_rows = false;
  };

  Chosen choose_files(const ScanTask& message) const {
    Chosen chosen;
    run_once(connection_, [&](QueryRunner& runner) {
      in_context("Cannot scan table " + pin_.label, [&] {
        const ast::Select query = query_of(runner, message, source_);
        runner.with_binder([&](duckdb::Binder& binder) {
          const duckdb::BoundStatement bound = binder.Bind(*query);
          std::optional<FilteredScan> found = as_filtered_scan(*bound.plan);
          if (!found) fail(ErrorKind::kUnsupported, "Its filter cannot hold a subquery. Write its values out");
          found->plan.push_filters(runner.context(), found->scan, found->filters);
          chosen = {found->plan.listing(), found->plan.filter(), found->filters.empty()};
        });
      });
    });
    return chosen;
  }

  Connection& connection_;
  TableSource source_;
  TablePin pin_;
};

}  // namespace

std::unique_ptr<ScanPlanner> pin_scan(Connection& connection, std::string_view table, const AsOf& as_of) {
  return std::make_unique<PinnedScan>(connection, table, as_of);
}

Result read_task(Connection& connection, std::string_view bytes) {
  ScanTask task = decode<ScanTask>(bytes);
  TableSource source;
  run_once(connection,
           [&](QueryRunner& runner) { source = PinnedTable(runner, task.pin).source_of(std::move(task.files)); });
  return connection.execute([&](QueryRunner& runner) {
    return Outcome{.rows = runner.run(ast::statement(query_of(runner, task, source)), true)};
  });
}

}  // namespace lakelet::engine::distributed
