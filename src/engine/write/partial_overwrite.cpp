#include "engine/write/partial_overwrite.h"

#include <unordered_set>

#include "engine/access/row_changes.h"
#include "engine/collation.h"
#include "engine/errors.h"
#include "engine/scan/scan_function.h"
#include "engine/settings.h"
#include "engine/types.h"
#include "engine/write/groups/overwrites.h"
#include "engine/write/row_functions.h"
#include "model/error.h"
#include "model/text.h"
#include "table/pending_files.h"

namespace lakelet::engine {
namespace {

using duckdb::ExpressionType;

constexpr const char* kModeProperty = "partitionOverwriteMode";

const Field& partition_column(const TableMetadata& table, const std::string& name) {
  const Field& field = table.schema.fields[column_position(table.schema, name)];
  if (std::ranges::any_of(table.current_spec().fields, [&](const PartitionField& part) {
        return part.source == field.id && part.transform == Transform{};
      })) {
    return field;
  }
  fail(ErrorKind::kInvalid, R"(PARTITION names "{}", which is not a partition column. Use REPLACE WHERE)", field.name);
}

ast::Expression has_value(const std::string& column, duckdb::Value value) {
  if (value.IsNull()) return ast::is_null(ast::column(column));
  return ast::compare(ExpressionType::COMPARE_EQUAL, ast::column(column), ast::constant(std::move(value)));
}

// The new rows are written first, so that their query reads the table as it was. Then the old ones are deleted from the
// files that were there before, and only then can the keys be checked.
class PartialOverwrite {
 public:
  PartialOverwrite(QueryRunner& runner, std::shared_ptr<Transaction> table, std::string alias)
      : runner_(runner), transaction_(std::move(table)), alias_(std::move(alias)) {
    for (const FileSlice& file : transaction_->view()->files({}).files) old_keys_.insert(key_of(file));
  }

  void note_new_files() {
    table_ = transaction_->view()->metadata();
    added_ = transaction_->view()->files({}).files;
    std::erase_if(added_, [&](const FileSlice& file) { return old_keys_.contains(key_of(file)); });
  }

  void require_new_rows_match(const duckdb::ParsedExpression& condition, const ParameterNames& parameters) {
    ast::Expression fails =
        ast::compare(ExpressionType::COMPARE_DISTINCT_FROM, ast::cast(condition.Copy(), duckdb::LogicalType::BOOLEAN),
                     ast::constant(duckdb::Value::BOOLEAN(true)));
    auto query = ast::statement(
        ast::limit(ast::select(ast::list(ast::constant(duckdb::Value())), new_rows(), std::move(fails)), 1));
    query->named_param_map = parameters;
    if (!runner_.first_row(std::move(query))) return;
    fail(ErrorKind::kInvalid, "A new row does not meet the condition of REPLACE WHERE. Filter the query by it too");
  }

  int64_t delete_old_rows(ast::Expression condition, const ParameterNames& parameters) {
    FileQuery query;
    for (const Field& field : table_->schema.fields) {
      if (!field.type.is_nested()) query.statistics.push_back(field.id);
    }
    return delete_from(old_files(query), std::move(condition), parameters);
  }

  int64_t delete_written_partitions() {
    if (added_.empty()) return 0;
    std::vector<FileSlice> files = old_files({});
    const PartitionSpec& spec = table_->current_spec();
    const auto is_current = [&](const FileSlice& file) { return file.partition.spec_id == spec.id; };
    const auto is_column = [&](const PartitionField& field) {
      return field.transform == Transform{} && table_->schema.position_of(field.source);
    };
    if (std::ranges::all_of(spec.fields, is_column)) return delete_old_rows(in_written_partitions(), {});
    if (!std::ranges::all_of(files, is_current) || !std::ranges::all_of(added_, is_current)) {
      fail(ErrorKind::kUnsupported,
           "Table {} has files that are partitioned in another way, whose rows a dynamic overwrite would miss. Use "
           "REPLACE WHERE",
           transaction_->label());
    }
    std::unordered_set<std::string> written;
    for (const FileSlice& file : added_) written.insert(file.partition.identity());
    std::erase_if(files, [&](const FileSlice& file) { return !written.contains(file.partition.identity()); });
    return delete_from(std::move(files), nullptr, {});
  }

  void check_keys() {
    if (table_->primary_key.empty() || added_.empty()) return;
    WrittenKeys keys(runner_, *transaction_, table_);
    keys.append_all(source_of_files(*transaction_, table_, added_));
    std::optional<std::string> key = keys.find_repeated();
    if (!key) key = keys.find_in(old_files({.filter = keys.bounds()}));
    if (key) fail(ErrorKind::kInvalid, "Duplicate key {} violates the PRIMARY KEY. Remove one of its rows", *key);
  }

  void finish() { finish_overwrite(runner_, *transaction_, added_); }

 private:
  ast::Table new_rows() { return scan_of(runner_.workspace(), source_of_files(*transaction_, table_, added_), alias_); }

  std::vector<FileSlice> old_files(const FileQuery& query) const {
    std::vector<FileSlice> files = transaction_->view()->files(query).files;
    std::erase_if(files, [&](const FileSlice& file) { return !old_keys_.contains(key_of(file)); });
    return files;
  }

  // From the rows, since the files of some formats do not say which values they hold.
  ast::Expression in_written_partitions() {
    std::vector<std::string> names;
    ast::Expressions columns;
    for (const PartitionField& field : table_->current_spec().fields)
      columns.push_back(ast::column(names.emplace_back(table_->schema.find(field.source)->name)));
    ast::Select query = ast::select(std::move(columns), new_rows());
    query->modifiers.push_back(duckdb::make_uniq<duckdb::DistinctModifier>());
    const auto result = runner_.run(ast::statement(std::move(query)));
    ast::Expression any;
    while (const auto rows = result->Fetch()) {
      for (duckdb::idx_t row = 0; row < rows->size(); ++row) {
        ast::Expression all;
        for (size_t i = 0; i < names.size(); ++i)
          all = ast::both(std::move(all), has_value(names[i], rows->GetValue(i, row)));
        any = ast::either(std::move(any), std::move(all));
      }
    }
    return any;
  }

  int64_t delete_from(std::vector<FileSlice> files, ast::Expression condition, const ParameterNames& parameters) {
    TableWrite write(runner_, transaction_, Operation::kOverwrite);
    if (condition) write.describe("predicate", condition->ToString());
    TableSource old = source_of_files(*transaction_, table_, std::move(files));
    old.reader = transaction_;
    const auto plan = [&](duckdb::Binder&) {
      ChangeQuery change{.from = scan_of(runner_.workspace(), old, alias_),
                         .where = std::move(condition),
                         .target = alias_,
                         .is_filtered_delete = true};
      change.branches.push_back({.action = RowAction::kDelete});
      return change;
    };
    const int64_t deleted = write.run("INSERT", plan, parameters).effect.value().rows_deleted;
    // Rows that stay may have been copied into files of their own.
    std::unordered_set<std::string> added;
    for (const FileSlice& file : added_) added.insert(key_of(file));
    for (const FileSlice& file : transaction_->view()->files({}).files) {
      if (!added.contains(key_of(file))) old_keys_.insert(key_of(file));
    }
    return deleted;
  }

  QueryRunner& runner_;
  std::shared_ptr<Transaction> transaction_;
  std::string alias_;
  std::shared_ptr<const TableMetadata> table_;
  std::unordered_set<std::string> old_keys_;
  std::vector<FileSlice> added_;
};

}  // namespace

bool overwrites_by_partition(QueryRunner& runner, const TableMetadata& table) {
  duckdb::Value setting;
  runner.context().TryGetCurrentSetting(kOverwriteModeSetting, setting);
  const auto own = table.properties.find(kModeProperty);
  const std::string mode = to_lower(own != table.properties.end() ? own->second : setting.ToString());
  if (mode != "static" && mode != "dynamic")
    fail(ErrorKind::kInvalid, "The partition overwrite mode is '{}'. Set it to static or dynamic", mode);
  return mode == "dynamic" && !table.current_spec().fields.empty();
}

std::optional<Outcome> insert_into_part(QueryRunner& runner, const TableName& name, duckdb::InsertStatement& insert,
                                        const dialect::Passthrough& forms, const std::optional<Explain>& explain) {
  if (!forms.overwrite && !forms.replace_where && forms.partition.empty()) return std::nullopt;
  const std::shared_ptr<Transaction> transaction = runner.workspace().open(name);
  const std::shared_ptr<const TableMetadata> table = transaction->view()->metadata();
  const bool is_by_partition = forms.overwrite && overwrites_by_partition(runner, *table);
  if (!is_by_partition && !forms.replace_where && forms.partition.empty()) return std::nullopt;
  const std::string failure = "Cannot write table " + transaction->label();

  ParameterNames parameters;
  const auto parse = [&](const dialect::Sql& sql) {
    const auto query = runner.parse_as_column(sql);
    for (const auto& parameter : query->named_param_map) {
      if (std::isdigit(static_cast<unsigned char>(parameter.first.front())) != 0)
        fail(ErrorKind::kUnsupported, "PARTITION and REPLACE WHERE take only named parameters, such as $day");
      parameters.insert(parameter);
    }
    return std::move(query->node->Cast<duckdb::SelectNode>().select_list[0]);
  };
  ast::Expression condition = forms.replace_where ? parse(*forms.replace_where) : nullptr;
  FixedValues fixed;
  for (const auto& [column, value] : forms.partition) {
    const Field& field = *in_context(failure, [&] { return &partition_column(*table, column); });
    if (!value) continue;
    // Once, so that the rows that go and the rows that come have one value.
    auto query = ast::statement(
        ast::select(ast::list(ast::cast(assigned_to(field, parse(*value)), to_duckdb(field.type))), nullptr));
    query->named_param_map = std::exchange(parameters, {});
    const duckdb::Value constant =
        in_context(failure, [&] { return runner.first_row(std::move(query)).value().at(0); });
    fixed.emplace_back(field.name, constant);
    condition = ast::both(std::move(condition), has_value(field.name, constant));
  }

  const bool replaces_part = forms.replace_where || is_by_partition || (forms.overwrite && !fixed.empty());
  const bool replaces = replaces_part || forms.overwrite;
  const auto is_text = [&](const PartitionField& part) {
    const Field* source = table->schema.find(part.source);
    return source != nullptr && source->type.kind == TypeKind::kString;
  };
  if (replaces_part && forms.overwrite && std::ranges::any_of(table->current_spec().fields, is_text))
    refuse_default_collation(runner.context(), "an overwrite of partitions");
  if (replaces && insert.on_conflict_info)
    fail(ErrorKind::kInvalid, "An INSERT that replaces rows takes no ON CONFLICT; leave it out");
  TableWrite write(runner, transaction,
                   replaces                  ? Operation::kOverwrite
                   : insert.on_conflict_info ? Operation::kMerge
                                             : Operation::kAppend);
  std::optional<PartialOverwrite> overwrite;
  if (replaces_part) overwrite.emplace(runner, transaction, insert.table);
  if (replaces && !replaces_part) write.remove_stored_rows();
  const auto plan = [&](duckdb::Binder& binder) {
    ChangeQuery change = plan_insert(write, binder, insert, forms.merge_schema, fixed);
    change.has_unique_keys = change.has_unique_keys || replaces_part;
    if (access::Guard* guard = access::Guard::of(runner.workspace()))
      access::admit_change(*guard, runner.workspace(), name, write.table().schema, change);
    return change;
  };
  Outcome outcome = write.run(forms.overwrite ? "INSERT OVERWRITE" : "INSERT", plan, insert.named_param_map, explain);
  if (!overwrite || !outcome.effect) return outcome;

  overwrite->note_new_files();
  if (forms.replace_where) in_context(failure, [&] { overwrite->require_new_rows_match(*condition, parameters); });
  outcome.effect->rows_deleted = is_by_partition ? overwrite->delete_written_partitions()
                                                 : overwrite->delete_old_rows(std::move(condition), parameters);
  in_context(failure, [&] {
    overwrite->check_keys();
    overwrite->finish();
  });
  return outcome;
}

}  // namespace lakelet::engine
