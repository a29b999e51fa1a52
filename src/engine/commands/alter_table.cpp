#include "engine/collation.h"
#include "engine/commands/commands.h"
#include "engine/commands/definitions.h"
#include "engine/errors.h"
#include "engine/index/building.h"
#include "engine/index/commands.h"
#include "engine/scan/scan_function.h"
#include "engine/stored/spark_sql.h"
#include "engine/types.h"
#include "engine/write/assignments.h"
#include "engine/write/row_checks.h"
#include "engine/write/table_write.h"
#include "model/text.h"
#include "table/alter.h"
#include "table/index/definition.h"

namespace lakelet::engine {
namespace {

constexpr const char* kRows = "stored";
constexpr const char* kAction = "ALTER TABLE";

bool mentions(const StoredExpression& expression, const Schema& schema, const FieldPath& path) {
  Schema without = schema;
  without.find(path)->name = "\x1f";
  try {
    from_spark_sql(expression, without);
    return false;
  } catch (const Error&) {
    // The name is needed, or the expression cannot be read at all; its text tells which.
    return to_lower(expression.spark_sql).find(to_lower(path.back())) != std::string::npos;
  }
}

// Another engine's key may include the partition columns, which the table's own key need not name.
bool says_key_again(const TableMetadata& table, const std::vector<FieldId>& earlier) {
  const auto is_in = [](const std::vector<FieldId>& key, FieldId id) { return std::ranges::count(key, id) > 0; };
  return std::ranges::all_of(table.primary_key, [&](FieldId id) { return is_in(earlier, id); }) &&
         std::ranges::all_of(earlier, [&](FieldId id) {
           return is_in(table.primary_key, id) || (table.layout.groups && index::is_partition_column(table, id));
         });
}

class Alterations {
 public:
  Alterations(QueryRunner& runner, std::shared_ptr<Transaction> transaction)
      : runner_(runner),
        transaction_(std::move(transaction)),
        before_(transaction_->view()->metadata()),
        table_(*before_) {}

  void operator()(const dialect::AddColumn& add) {
    const FieldPath& path = add.column.path;
    if (add.if_not_exists && table_.schema.find(path) != nullptr) return;
    Field field = define_field(runner_, add.column);
    if (field.identity)
      fail(ErrorKind::kUnsupported, "An identity column can only be made with its table. Use CREATE OR REPLACE TABLE");
    const bool has_value = field.write_default || add.column.generated_as;
    if (has_value && path.size() > 1)
      fail(ErrorKind::kUnsupported, "A nested field cannot have a default or be generated");
    // The stored rows hold NULL until they are filled, so NOT NULL comes last.
    field.nullable = true;
    alter::add_field(table_, FieldPath(path.begin(), path.end() - 1), std::move(field),
                     {.first = add.first, .after = add.after});
    define_generated_value(runner_, add.column, table_.schema);
    if (has_value) filled_columns_.push_back(path[0]);
    if (add.column.not_null) required_.push_back(path);
  }
  void operator()(const dialect::DropColumn& drop) {
    if (drop.if_exists && table_.schema.find(drop.path) == nullptr) return;
    refuse_if_used(drop.path, "dropped");
    alter::drop_field(table_, drop.path);
    index::drop_indexes_of_dropped_columns(table_);
  }
  void operator()(const dialect::RenameColumn& rename) {
    refuse_if_used(rename.path, "renamed");
    alter::rename_field(table_, rename.path, rename.name);
  }
  void operator()(const dialect::SetType& set) {
    refuse_if_used(set.path, "given another type");
    alter::widen_field(table_, set.path, field_from_duckdb(set.path.back(), runner_.parse_type(set.type)).type);
  }
  void operator()(const dialect::SetNullable& set) {
    alter::set_nullable(table_, set.path, set.nullable);
    if (!set.nullable) required_.push_back(set.path);
  }
  void operator()(const dialect::SetDefault& set) {
    alter::set_default(table_, set.path, std::nullopt);
    if (set.value)
      alter::set_default(table_, set.path, define_default(runner_, *set.value, *table_.schema.find(set.path)));
  }
  void operator()(const dialect::SetComment& set) {
    if (set.path.empty()) {
      table_.comment = set.comment;
    } else {
      alter::set_comment(table_, set.path, set.comment);
    }
  }
  void operator()(const dialect::AddCheck& add) {
    alter::add_check(table_, new_checks_.emplace_back(define_check(runner_, add.check, table_)));
  }
  void operator()(const dialect::DropConstraint& drop) {
    const auto key_name = table_.properties.find(index::kKeyNameProperty);
    if (key_name != table_.properties.end() && equals_ignoring_case(key_name->second, drop.name))
      return (*this)(dialect::SetPrimaryKey{});
    if (alter::drop_check(table_, drop.name) || drop.if_exists) return;
    fail(ErrorKind::kNotFound, "There is no constraint {}. SHOW TBLPROPERTIES lists the constraints", drop.name);
  }
  void operator()(const dialect::SetProperties& set) { alter::set_properties(table_, set.properties); }
  void operator()(const dialect::UnsetProperties& unset) {
    for (const std::string& key : unset.keys) {
      if (!key.starts_with(index::kPropertyPrefix)) {
        alter::unset_properties(table_, {key}, unset.if_exists);
        continue;
      }
      const std::string name = key.substr(index::kPropertyPrefix.size());
      if (!index::drop_index(table_, name) && table_.properties.erase(key) == 0 && !unset.if_exists)
        fail(ErrorKind::kNotFound, "There is no index {}. SHOW INDEXES lists the indexes", name);
    }
  }
  void operator()(const dialect::ChangePartitionField& change) {
    alter::change_partitioning(table_, change.dropped, change.added, change.name);
  }
  void operator()(const dialect::SetSortOrder& set) {
    table_.sort_order.clear();
    for (const dialect::SortKey& key : set.keys) {
      table_.sort_order.push_back(
          alter::sort_field(table_.schema, {key.column, key.transform}, key.descending, key.nulls_first));
    }
    alter::set_properties(table_, set.properties);
  }
  void operator()(const dialect::SetPrimaryKey& set) {
    const std::vector<FieldId> earlier = table_.primary_key;
    alter::set_primary_key(table_, set.columns);
    sets_key_ = !set.columns.empty();
    if (!sets_key_) {
      table_.properties.erase(index::kKeyNameProperty);
      return;
    }
    if (!earlier.empty() && !says_key_again(table_, earlier))
      fail(ErrorKind::kInvalid, "It has another PRIMARY KEY. Remove that first, with DROP PRIMARY KEY");
    for (const std::string& column : set.columns) required_.push_back({column});
  }
  void operator()(const dialect::SetClustering& set) { alter::set_clustering(table_, set.columns); }
  void operator()(const dialect::EditHistory& /*edit*/) {
    fail(ErrorKind::kInvalid, "A change of a branch or a tag takes a statement of its own");
  }
  void operator()(const dialect::RenameTable& /*rename*/) {
    fail(ErrorKind::kInvalid, "RENAME TO takes a statement of its own");
  }

  bool sets_key() const { return sets_key_; }

  bool changes_nothing() const {
    return table_.schema == before_->schema && table_.checks == before_->checks &&
           table_.properties == before_->properties && table_.comment == before_->comment &&
           table_.write_mode == before_->write_mode && table_.ordering_field == before_->ordering_field &&
           table_.partition_specs == before_->partition_specs && table_.sort_order == before_->sort_order &&
           table_.clustering == before_->clustering && table_.primary_key == before_->primary_key;
  }

  bool must_fill_rows() const { return !filled_columns_.empty() && !transaction_->view()->files({}).files.empty(); }

  void edit_metadata() {
    transaction_->set_metadata(transaction_->log()->adapt(before_.get(), std::move(table_), false), Operation::kAlter);
  }

  // As in DuckDB, the stored rows get a new column's default. They are rewritten for that.
  Outcome fill_rows() {
    TableWrite write(runner_, transaction_, Operation::kAlter);
    write.change_metadata(std::move(table_));
    return write.run(kAction, [&](duckdb::Binder&) {
      const Schema& schema = write.table().schema;
      ColumnValues values(schema.fields.size());
      for (const std::string& name : filled_columns_) {
        if (const auto position = schema.position_of(name))
          values[*position] = duckdb::make_uniq<duckdb::DefaultExpression>();
      }
      ChangeQuery change{.from = stored_rows(), .target = kRows};
      change.branches.push_back({.action = RowAction::kUpdate, .values = std::move(values)});
      return change;
    });
  }

  // The files of groups are read by their columns' names, which nothing maps to others.
  bool must_rewrite_rows() const {
    return before_->layout.groups && std::ranges::any_of(table_.schema.fields, [&](const Field& field) {
             const Field* old = before_->schema.find(field.id);
             return old != nullptr && old->name != field.name;
           });
  }

  Outcome rewrite_rows() {
    TableWrite write(runner_, transaction_, Operation::kAlter);
    write.remove_stored_rows();
    write.change_metadata(std::move(table_));
    return write.run(kAction, [&](duckdb::Binder&) {
      ColumnValues values;
      for (const Field& field : write.table().schema.fields) {
        const Field* old = before_->schema.find(field.id);
        if (old != nullptr && field.type.is_nested() && old->type != field.type)
          fail(ErrorKind::kUnsupported, R"(Change the fields of "{}" in a statement of its own)", field.name);
        values.push_back(old != nullptr && !field.generated_as ? ast::column(kRows, old->name) : nullptr);
      }
      ChangeQuery change{.from = stored_rows()};
      change.branches.push_back({.action = RowAction::kInsert, .values = std::move(values)});
      return change;
    });
  }

  void require_new_columns() {
    const std::shared_ptr<const TableMetadata> current = transaction_->view()->metadata();
    TableMetadata table = *current;
    for (const FieldPath& path : required_) alter::set_nullable(table, path, false);
    if (table.schema == current->schema) return;
    transaction_->set_metadata(transaction_->log()->adapt(current.get(), std::move(table), false), Operation::kAlter);
  }

  void check_rows() {
    const Schema& schema = transaction_->view()->metadata()->schema;
    const auto any_row = [&](ast::Expression condition) {
      return runner_
          .first_row(ast::select(ast::list(ast::constant(duckdb::Value())), stored_rows(), std::move(condition)))
          .has_value();
    };
    for (const FieldPath& path : required_) {
      if (schema.find(path) == nullptr)
        fail(ErrorKind::kInvalid, R"(Make "{}" NOT NULL in a statement of its own)", join(path, "."));
      if (!any_row(is_missing(schema, kRows, path))) continue;
      fail(ErrorKind::kInvalid,
           R"(Column "{}" cannot be NOT NULL, since stored rows have NULL in it. Give them values first)",
           join(path, "."));
    }
    for (const CheckConstraint& check : new_checks_) {
      refuse_default_collation(runner_.context(), "a CHECK constraint", check.condition, schema);
      if (!any_row(breaks(check, schema))) continue;
      fail(ErrorKind::kInvalid, "Stored rows violate the CHECK constraint {} ({}). Correct them first", check.name,
           check.condition.spark_sql);
    }
    if (sets_key_) check_key_is_unique(runner_, transaction_);
  }

  void update_indexes() {
    const bool has_built = follow_index_changes(runner_, transaction_, *before_);
    if (sets_key_ && !has_built) build_missing_indexes(runner_, transaction_, {.verifies = true});
  }

 private:
  ast::Table stored_rows() { return scan_of(runner_.workspace(), runner_.workspace().source_of(transaction_), kRows); }

  // Stored expressions name columns in text, which other engines read.
  void refuse_if_used(const FieldPath& path, std::string_view fate) const {
    const Field* target = table_.schema.find(path);
    if (target == nullptr) return;
    for (const CheckConstraint& check : table_.checks) {
      if (!mentions(check.condition, table_.schema, path)) continue;
      fail(ErrorKind::kInvalid,
           R"("{}" cannot be {}, since the CHECK constraint {} uses it. Drop the constraint first)", join(path, "."),
           fate, check.name);
    }
    for (const Field& field : table_.schema.fields) {
      if (!field.generated_as || !mentions(*field.generated_as, table_.schema, path)) continue;
      fail(ErrorKind::kInvalid, R"("{}" cannot be {}, since generated column "{}" uses it. Drop that column first)",
           join(path, "."), fate, field.name);
    }
  }

  QueryRunner& runner_;
  std::shared_ptr<Transaction> transaction_;
  std::shared_ptr<const TableMetadata> before_;
  TableMetadata table_;
  std::vector<std::string> filled_columns_;
  std::vector<FieldPath> required_;
  std::vector<CheckConstraint> new_checks_;
  bool sets_key_ = false;
};

}  // namespace

Outcome alter_table(QueryRunner& runner, const TableName& name, const dialect::AlterTable& alter) {
  const std::shared_ptr<Transaction> transaction = runner.workspace().open(name);
  const auto* edit =
      alter.alterations.size() == 1 ? std::get_if<dialect::EditHistory>(alter.alterations.data()) : nullptr;
  if (edit != nullptr) {
    refuse_inside_transaction(runner, "A change of a branch or a tag");
    edit_table_history(runner, name, edit->edit);
    runner.clear_interrupt();  // It is too late to cancel.
    return done(kAction, transaction->label());
  }
  runner.workspace().begin_writing(transaction);
  const std::string context = "Cannot alter table " + transaction->label();
  Alterations alterations(runner, transaction);
  in_context(context, [&] {
    for (const dialect::Alteration& alteration : alter.alterations) std::visit(alterations, alteration);
  });
  const bool changes_nothing = alterations.changes_nothing();
  if (changes_nothing && !alterations.sets_key()) return done(kAction, transaction->label(), "nothing to change");
  Outcome outcome = done(kAction, transaction->label());
  if (alterations.must_rewrite_rows()) {
    outcome = alterations.rewrite_rows();
  } else if (alterations.must_fill_rows()) {
    outcome = alterations.fill_rows();
  } else if (!changes_nothing) {
    in_context(context, [&] { alterations.edit_metadata(); });
  }
  in_context(context, [&] {
    alterations.check_rows();
    alterations.require_new_columns();
    alterations.update_indexes();
  });
  return outcome;
}

}  // namespace lakelet::engine
