#include "engine/arrow/session_calls.h"

#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>

#include "engine/arrow/inputs.h"
#include "engine/write/save.h"

namespace lakelet::engine {
namespace {

// Removes an input at its end, unless it is kept.
class Loan {
 public:
  explicit Loan(ArrowSource rows) : rows_(std::move(rows)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (inputs_ != nullptr) inputs_->remove(number_);
  }

  dialect::Sql query(QueryRunner& runner, KeepsNanoseconds keeps_nanoseconds = {}) {
    if (inputs_ == nullptr) {
      inputs_ = &ArrowInputs::of(runner.context());
      number_ = inputs_->add(std::move(rows_), std::move(keeps_nanoseconds));
    }
    return ArrowInputs::query_of(number_);
  }

  // What had the name before is removed in its place.
  void keep_as(const std::string& name) { number_ = inputs_->set_name(name, number_); }

 private:
  ArrowSource rows_;
  ArrowInputs* inputs_ = nullptr;
  int64_t number_ = 0;
};

bool has_nanoseconds(const Type& type) {
  return type.kind == TypeKind::kTimestampNs ||
         std::ranges::any_of(type.children, [](const Field& child) { return has_nanoseconds(child.type); });
}

// A new column gets microseconds, which every format and every reader has.
KeepsNanoseconds nanosecond_columns(Workspace& workspace, const TableName& name) {
  std::shared_ptr<const TableMetadata> table;
  try {
    table = workspace.open(name)->view()->metadata();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  return [table](const std::string& column) {
    const std::optional<size_t> position = table ? table->schema.position_of(column) : std::nullopt;
    return position && has_nanoseconds(table->schema.fields[*position].type);
  };
}

}  // namespace

void register_arrow(Connection& connection, const std::string& name, ArrowSource rows) {
  Loan loan(std::move(rows));
  connection.execute([&](QueryRunner& runner) {
    auto view = duckdb::make_uniq<duckdb::CreateViewInfo>(TEMP_CATALOG, DEFAULT_SCHEMA, name);
    view->temporary = true;
    view->on_conflict = duckdb::OnCreateConflict::REPLACE_ON_CONFLICT;
    view->query = runner.parse_query(loan.query(runner));
    auto create = duckdb::make_uniq<duckdb::CreateStatement>();
    create->info = std::move(view);
    runner.run(std::move(create));
    loan.keep_as(name);
    return Outcome{};
  });
}

void unregister_arrow(Connection& connection, const std::string& name) {
  connection.execute([&](QueryRunner& runner) {
    ArrowInputs& inputs = ArrowInputs::of(runner.context());
    const int64_t number = inputs.set_name(name, 0);
    if (number == 0) return Outcome{};
    inputs.remove(number);
    auto drop = duckdb::make_uniq<duckdb::DropStatement>();
    drop->info->type = duckdb::CatalogType::VIEW_ENTRY;
    drop->info->catalog = TEMP_CATALOG;
    drop->info->schema = DEFAULT_SCHEMA;
    drop->info->name = name;
    drop->info->if_not_found = duckdb::OnEntryNotFound::RETURN_NULL;
    runner.run(std::move(drop));
    return Outcome{};
  });
}

Effect write_arrow(Connection& connection, std::string_view table, ArrowSource rows, const WriteOptions& options) {
  Loan loan(std::move(rows));
  const Result result = connection.execute([&](QueryRunner& runner) {
    const TableName name = table_to_save(runner, table);
    return save(runner, name, loan.query(runner, nanosecond_columns(runner.workspace(), name)), options);
  });
  return result.effect().value();
}

}  // namespace lakelet::engine
