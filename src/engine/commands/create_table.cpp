#include <numeric>

#include "engine/access/gate.h"
#include "engine/commands/commands.h"
#include "engine/commands/definitions.h"
#include "engine/commands/registration.h"
#include "engine/commands/table_copies.h"
#include "engine/settings.h"
#include "engine/types.h"
#include "engine/views/commands.h"
#include "engine/write/row_statements.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"
#include "storage/location.h"
#include "table/alter.h"
#include "table/upkeep_policy.h"

namespace lakelet::engine {
namespace {

constexpr const char* kSourceAlias = "\x1fsource";

std::string setting(QueryRunner& runner, const char* name) {
  duckdb::Value value;
  runner.context().TryGetCurrentSetting(name, value);
  return value.IsNull() ? "" : value.ToString();
}

Properties default_properties(QueryRunner& runner) {
  Properties properties;
  for (const std::string& entry : duckdb::StringUtil::Split(setting(runner, kDefaultPropertiesSetting), ',')) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos)
      fail(ErrorKind::kInvalid, "The setting {} has '{}'. Write key=value", kDefaultPropertiesSetting, entry);
    std::string key = entry.substr(0, equals);
    std::string value = entry.substr(equals + 1);
    duckdb::StringUtil::Trim(key);
    duckdb::StringUtil::Trim(value);
    properties[key] = value;
  }
  return properties;
}

class TableCreation {
 public:
  TableCreation(QueryRunner& runner, const TableName& name, const dialect::CreateTable& create)
      : runner_(runner),
        workspace_(runner.workspace()),
        name_(name),
        create_(create),
        format_(create.format),
        location_(create.location) {
    if (const auto format = format_of_location_schema(name.space)) {
      if (location_) fail(ErrorKind::kInvalid, "Table {} is named by its location, and takes no LOCATION", name.name);
      if (format_.empty()) format_ = *format;
      location_ = name.name;
      is_named_ = false;
    }
    if (location_) location_ = normalize_location(*location_);
    label_ = is_named_ ? name.to_string() : *location_;
  }

  Outcome run(const std::optional<Explain>& explain) {
    if (is_named_) require_namespace(runner_, name_);
    const std::optional<Relation> relation = is_named_ ? workspace_.find(name_) : std::nullopt;
    std::shared_ptr<TableLog> log = relation ? relation->log : nullptr;
    if (!relation && location_) log = workspace_.database().formats().detect(*location_);
    const bool exists = relation || (!is_named_ && log);
    if (exists && create_.if_not_exists) return done(kAction, label_, "it exists already");
    if (exists && (!create_.or_replace || !log)) {
      fail(ErrorKind::kInvalid, "{} {} already exists. Drop it{}", log ? "Table" : "View", label_,
           log ? ", or use CREATE OR REPLACE" : "");
    }
    if (!exists && create_.must_exist)
      fail(ErrorKind::kNotFound, "Table {} does not exist. Use CREATE OR REPLACE", label_);
    if (create_.like) like_ = source_of_template(runner_, *create_.like);
    if (like_ && format_.empty() && !log) format_ = like_->log->format_name();
    if (log) check_fits(*log);
    if (!exists && location_ && is_named_) workspace_.catalog_of(name_).check_location(name_, *location_);
    if (log && !create_.query && !like_ && (create_.columns.empty() || !create_.or_replace)) return adopt(log, exists);
    if (log && !create_.or_replace) {
      fail(ErrorKind::kInvalid, "There is a table at {} already. Use CREATE OR REPLACE, or another location",
           log->location());
    }

    const NewTable table = log ? NewTable{.log = log, .needs_registration = !exists} : new_table_or_conflict();
    Outcome outcome = write(workspace_.open_for_creation(name_, table.log), explain);
    if (table.needs_registration && outcome.effect) register_after_commit(table.log);
    return outcome;
  }

 private:
  static constexpr const char* kAction = "CREATE TABLE";

  void check_fits(const TableLog& log) const {
    if (!format_.empty() && format_ != log.format_name()) {
      fail(ErrorKind::kInvalid, "Table {} is {} table, and cannot become {}. Drop it first", label_,
           with_article(log.format_name()), format_);
    }
    if (location_ && *location_ != log.location()) {
      fail(ErrorKind::kInvalid, "Table {} lies at {}, and cannot move to {}. Drop it first", label_, log.location(),
           *location_);
    }
  }

  NewTable new_table() const {
    if (create_.columns.empty() && !create_.query && !like_) {
      fail(ErrorKind::kNotFound, "There is no table at {}. Check the location, or give table {} columns",
           location_.value_or(label_), label_);
    }
    std::string format = format_.empty() ? to_lower(setting(runner_, kDefaultFormatSetting)) : format_;
    if (format.empty()) format = workspace_.catalog_of(name_).default_format();
    Database& database = workspace_.database();
    if (!location_) return workspace_.catalog_of(name_).prepare_table(name_, format, std::nullopt);
    // VACUUM would take whatever lies there for the table's own leftovers.
    const std::vector<ObjectInfo> present = database.services().store->list(*location_, {.recursive = true});
    if (!present.empty()) {
      fail(ErrorKind::kInvalid,
           "Cannot create table {}: its location holds other files, such as {}. Choose an empty one", label_,
           present[0].path);
    }
    if (is_named_) return workspace_.catalog_of(name_).prepare_table(name_, format, location_);
    return {.log = database.formats().open(*location_, format)};
  }

  // The name was free when this transaction looked. Run again, the statement will see who took it.
  NewTable new_table_or_conflict() const {
    try {
      return new_table();
    } catch (const Error& error) {
      const bool is_taken = error.kind() == ErrorKind::kInvalid &&
                            (is_named_ ? workspace_.catalog_of(name_).find(name_).has_value()
                                       : workspace_.database().formats().detect(*location_) != nullptr);
      if (!is_taken) throw;
    }
    fail(ErrorKind::kConflict, "Table {} was created by another writer meanwhile", label_);
  }

  void register_after_commit(const std::shared_ptr<TableLog>& log) const {
    if (!is_named_) return;
    workspace_.after_commit([&catalog = workspace_.catalog_of(name_), name = name_, log] {
      if (catalog.register_table(name, *log)) return;
      fail(ErrorKind::kInvalid, "The table at {} was left without a name, since {} was taken meanwhile",
           log->location(), name.to_string());
    });
  }

  // Names a table that exists. What the statement says of it must be true already.
  Outcome adopt(const std::shared_ptr<TableLog>& log, bool is_registered) {
    const auto table = workspace_.open_location(log->location(), std::string(log->format_name()))->view()->metadata();
    const auto require = [&](bool holds, std::string_view what) {
      if (holds) return;
      fail(ErrorKind::kInvalid,
           "The table at {} has other {} than the statement gives {}. Leave them out, and then use ALTER TABLE",
           log->location(), what, label_);
    };
    const auto same_column = [&](const dialect::ColumnDefinition& column, const Field& field) {
      const Type type = field_from_duckdb(field.name, runner_.parse_type(column.type)).type;
      return equals_ignoring_case(column.path[0], field.name) && to_duckdb(type) == to_duckdb(field.type);
    };
    const auto same_partition = [&](const auto& wanted, const PartitionField& field) {
      return wanted.second == field.transform &&
             equals_ignoring_case(wanted.first, table->schema.find(field.source)->name);
    };
    const auto same_key = [&](const std::string& name, FieldId id) {
      return equals_ignoring_case(name, table->schema.find(id)->name);
    };
    require(create_.columns.empty() || std::ranges::equal(create_.columns, table->schema.fields, same_column),
            "columns");
    require(create_.partitioning.empty() ||
                std::ranges::equal(create_.partitioning, table->current_spec().fields, same_partition),
            "partitions");
    require(create_.primary_key.empty() || std::ranges::equal(create_.primary_key, table->primary_key, same_key),
            "keys");
    require(create_.checks.empty() && create_.clustering.empty(), "constraints or clustering");
    TableMetadata described = *table;
    alter::set_properties(described, create_.properties);
    require(described.properties == table->properties && described.write_mode == table->write_mode &&
                described.ordering_field == table->ordering_field,
            "properties");
    if (!is_registered) {
      refuse_inside_transaction(runner_, "CREATE TABLE for a table that exists");
      if (is_named_) refuse_second_authority(runner_, name_, *log);
      register_after_commit(log);
    }
    return done(kAction, label_, "at " + log->location());
  }

  Outcome write(const std::shared_ptr<Transaction>& transaction, const std::optional<Explain>& explain) {
    if (!create_.or_replace && transaction->view())
      fail(ErrorKind::kConflict, "Table {} was created by another writer meanwhile", label_);
    if (like_ && create_.like->shares_files) return clone_shallow(runner_, transaction, *like_, create_);
    TableWrite write(runner_, transaction, transaction->view() ? Operation::kReplace : Operation::kCreate);
    write.remove_stored_rows();
    // Binding cannot run queries, so all that needs one comes first.
    TableMetadata table;
    if (like_) table = definition_like(*like_, transaction->log()->format_name(), create_.query.has_value());
    for (const dialect::ColumnDefinition& column : create_.columns)
      alter::add_field(table, {}, define_field(runner_, column));
    for (const dialect::ColumnDefinition& column : create_.columns)
      define_generated_value(runner_, column, table.schema);
    const std::string write_mode = like_ ? "" : setting(runner_, kDefaultWriteModeSetting);
    const auto query = create_.query ? runner_.parse_query(*create_.query)
                                     : ast::statement(ast::select(ast::list(ast::constant(duckdb::Value())), nullptr,
                                                                  ast::constant(duckdb::Value::BOOLEAN(false))));
    const auto plan = [&](duckdb::Binder& binder) {
      BoundSource source = bind_source(binder, std::move(query->node), {}, kSourceAlias);
      if (create_.columns.empty() && !like_) take_columns(source, table);
      const size_t given = create_.query ? table.schema.fields.size() : 0;
      if (create_.query && given != source.names.size()) {
        fail(ErrorKind::kInvalid, "It has {}, but the query gives {}", counted(given, "column"), source.names.size());
      }
      mark_as_own(table, transaction->view() ? transaction->view()->metadata().get() : nullptr);
      finish_definition(table, write_mode);
      write.change_metadata(std::move(table));
      std::vector<size_t> columns(given);
      std::iota(columns.begin(), columns.end(), 0);
      Schema schema = write.table().schema;
      // A copy keeps the values that the source's identities gave.
      for (Field& field : schema.fields) {
        if (like_) field.identity.reset();
      }
      return insert_all(schema, std::move(source), columns);
    };
    return write.run(kAction, plan, query->named_param_map, explain);
  }

  void take_columns(const BoundSource& source, TableMetadata& table) const {
    const std::vector<std::string>& aliases = create_.column_aliases;
    if (aliases.size() > source.names.size()) {
      fail(ErrorKind::kInvalid, "It has {}, but the query gives {}", counted(aliases.size(), "column"),
           source.names.size());
    }
    for (size_t i = 0; i < source.names.size(); ++i) {
      alter::add_field(table, {},
                       field_from_duckdb(i < aliases.size() ? aliases[i] : source.names[i], source.types[i]));
    }
  }

  void finish_definition(TableMetadata& table, const std::string& write_mode) const {
    if (!create_.comment.empty()) table.comment = create_.comment;
    if (!create_.primary_key.empty()) {
      alter::set_primary_key(table, create_.primary_key);
      table.write_mode = WriteMode::kMergeOnRead;
    }
    if (!write_mode.empty()) alter::set_properties(table, {{"write_mode", write_mode}});
    if (!create_.partitioning.empty()) alter::set_partitioning(table, create_.partitioning);
    alter::set_clustering(table, create_.clustering);
    for (const dialect::CheckDefinition& check : create_.checks)
      alter::add_check(table, define_check(runner_, check, table));
    if (!like_) alter::set_properties(table, default_properties(runner_));
    alter::set_properties(table, create_.properties);
  }

  QueryRunner& runner_;
  Workspace& workspace_;
  const TableName& name_;
  const dialect::CreateTable& create_;
  std::string format_;
  std::optional<std::string> location_;
  bool is_named_ = true;
  std::string label_;
  std::optional<TableSource> like_;
};

}  // namespace

Outcome create_table(QueryRunner& runner, const TableName& name, const dialect::CreateTable& create,
                     const std::optional<Explain>& explain) {
  if (access::Guard* guard = access::Guard::of(runner.workspace()))
    access::admit_create_table(*guard, runner.workspace(), name, create,
                               explain && explain->type != duckdb::ExplainType::EXPLAIN_ANALYZE);
  if (create.view_query) return create_materialized_view(runner, name, create);
  return TableCreation(runner, name, create).run(explain);
}

}  // namespace lakelet::engine
