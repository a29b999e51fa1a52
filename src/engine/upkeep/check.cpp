#include "engine/upkeep/check.h"

#include <duckdb/parallel/task_scheduler.hpp>

#include "engine/dialect/lexer.h"
#include "engine/errors.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/types.h"
#include "engine/upkeep/health.h"
#include "engine/upkeep/housekeeper.h"
#include "format/damage.h"
#include "model/parallel.h"
#include "model/text.h"
#include "model/wording.h"
#include "table/integrity.h"
#include "table/past_files.h"

namespace lakelet::engine::procedures {
namespace {

using duckdb::Value;

constexpr const char* kAlias = "stored";
constexpr const char* kFromBackup = "Copy the file back from a backup";

std::vector<Value> finding(const Damage& damage, const std::string& repair, const std::string& statement = {}) {
  return {Value(damage.problem), damage.paths.size() == 1 ? Value(*damage.paths.begin()) : Value(),
          Value(damage.detail), Value(repair), statement.empty() ? Value() : Value(statement)};
}

bool has_any(const std::set<std::string>& paths, const std::set<std::string>& wanted) {
  return std::ranges::any_of(wanted, [&](const std::string& path) { return paths.contains(path); });
}

class TableCheck {
 public:
  TableCheck(const Invocation& call, const Transaction& opened)
      : runner_(call.runner),
        table_(housekeeper_of(runner_, opened)),
        source_{.label = opened.label(), .log = opened.log(), .snapshot = opened.view()},
        metadata_(source_.snapshot->metadata()),
        files_(source_.snapshot->files({}).files),
        name_(spelled_name(call.name, *table_.log)) {}

  Rows run() && {
    for (Damage& damage : check_stored_files(table_, files_)) note(std::move(damage));
    decode_files();
    if (damage_.empty()) {
      check_keys();
    } else {
      report_damage();
    }
    for (const std::string& path : damaged_indexes(table_, *metadata_, files_)) {
      rows_.push_back(finding({"index", {path}, "The index is damaged, so it is not used. No row is lost"},
                              "Delete the file, and then build it again",
                              format_text("CALL system.maintain({}, 'index')", dialect::quote(name_, '\''))));
    }
    return std::move(rows_);
  }

 private:
  void note(Damage damage) {
    damaged_paths_.insert(damage.paths.begin(), damage.paths.end());
    damage_.push_back(std::move(damage));
  }

  void decode_files() {
    const std::vector<std::vector<AppliedDeletes>> deletes = group_equality_deletes(files_);
    std::vector<std::optional<Damage>> found(files_.size());
    const auto threads = static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(runner_.context()).NumberOfThreads());
    runner_.with_binder([&](duckdb::Binder&) {
      for_each_in_parallel(files_.size(), threads, [&](size_t i) {
        found[i] = check_base(files_[i]);
        if (!found[i]) found[i] = check_merged(files_[i], deletes[i]);
      });
    });
    // Slices share their equality deletes.
    std::set<std::string> details;
    for (std::optional<Damage>& damage : found) {
      if (damage && (details.insert(damage->detail).second || damage->problem == "rows")) note(std::move(*damage));
    }
  }

  std::optional<Damage> check_base(const FileSlice& file) const {
    if (file.base.path.empty() || damaged_paths_.contains(file.base.path)) return std::nullopt;
    FileSlice alone{.base = file.base, .partition = file.partition};
    alone.base.row_count.reset();
    try {
      const int64_t rows = decode(alone, {});
      if (rows == file.base.row_count.value_or(rows)) return std::nullopt;
      return Damage{"rows",
                    {file.base.path},
                    format_text("The file has {}, and its commit says {}", counted(rows, "row"), *file.base.row_count)};
    } catch (const Error& error) {
      if (!shows_damage(error)) throw;
      return Damage{"unreadable", {file.base.path}, error.what()};
    }
  }

  std::optional<Damage> check_merged(const FileSlice& file, const std::vector<AppliedDeletes>& deletes) const {
    if ((file.logs.empty() && deletes.empty()) || has_any(damaged_paths_, paths_of({file}))) return std::nullopt;
    try {
      decode(file, deletes);
      return std::nullopt;
    } catch (const Error& error) {
      if (!shows_damage(error)) throw;
      return Damage{file.logs.empty() ? "deletes" : "unreadable",
                    paths_of({{.equality_deletes = file.equality_deletes, .logs = file.logs}}), error.what()};
    }
  }

  // Every column of every live row. Gives their number.
  int64_t decode(const FileSlice& file, const std::vector<AppliedDeletes>& deletes) const {
    return calling_duckdb([&] {
      RowAddresses addresses;
      ScanRequest request{.source = source_,
                          .table = metadata_,
                          .columns = {},
                          .filters = nullptr,
                          .projection = {},
                          .addresses = addresses,
                          .store = table_.store()};
      duckdb::vector<duckdb::LogicalType> types;
      for (const Field& field : metadata_->schema.fields) {
        request.columns.emplace_back(types.size());
        request.projection.push_back(types.size());
        types.push_back(to_duckdb(field.type));
      }
      // If those are all of the key, the scan would pass over the logs' rows.
      if (!file.logs.empty()) request.columns.emplace_back(kFirstMetaColumn);
      const auto reader = std::make_shared<const SliceReader>(runner_.context(), request, file, deletes, 1);
      SliceReader::Cursor cursor(runner_.context(), reader);
      duckdb::DataChunk chunk;
      chunk.InitializeEmpty(types);
      int64_t rows = 0;
      for (size_t part = 0; part < reader->parts(); ++part) {
        for (cursor.start(part); cursor.next(chunk); rows += static_cast<int64_t>(chunk.size()))
          runner_.check_cancelled();
      }
      return rows;
    });
  }

  void report_damage() {
    // A VACUUM with a short retention may have taken what a later version no longer needs.
    if (const SnapshotPtr newest = table_.latest(); newest->version() != source_.snapshot->version()) {
      const std::set<std::string> needed = paths_of(newest->files({}).files);
      if (std::ranges::none_of(damage_, [&](const Damage& damage) { return has_any(needed, damage.paths); }))
        fail(ErrorKind::kConflict, "Table {} was rewritten while it was being checked. Run it again", table_.label);
      std::erase_if(damage_, [&](const Damage& damage) { return !has_any(needed, damage.paths); });
    }
    const std::optional<WholeVersion> whole = last_whole_version(table_, *source_.snapshot, damaged_paths_);
    std::string otherwise = ". No recent version with rows is whole without it";
    std::string statement;
    if (whole) {
      otherwise = format_text(". Without one, go back to the last whole version, which undoes {}",
                              counted(whole->later_versions, "later one"));
      statement = format_text("RESTORE TABLE {} TO VERSION AS OF {}", name_, static_cast<int64_t>(whole->version));
    }
    for (const Damage& damage : damage_) {
      rows_.push_back(damage.problem == "repeated"
                          ? finding(damage,
                                    "Find the commit that added it again in the history, and RESTORE the "
                                    "version before it")
                          : finding(damage, kFromBackup + otherwise, statement));
    }
  }

  ast::Table scan() const { return scan_of(runner_.workspace(), source_, kAlias); }

  void check_keys() {
    std::vector<std::string> names;
    for (const FieldId id : metadata_->primary_key) {
      const Field& field = *metadata_->schema.find(id);
      names.push_back(field.name);
      if (!field.nullable) check_nulls(field.name);
    }
    if (!names.empty()) check_duplicates(names);
  }

  void check_nulls(const std::string& column) {
    const Value count = runner_
                            .first_row(ast::select(ast::list(ast::call("count_star")), scan(),
                                                   ast::is_null(ast::column(kAlias, column))))
                            .value()
                            .front();
    if (count.GetValue<int64_t>() == 0) return;
    rows_.push_back(
        finding({"null_key", {}, format_text("Rows whose key has NULL in {}: {}", column, count.ToString())},
                "Give those rows keys with UPDATE, or delete them",
                format_text("DELETE FROM {} WHERE {} IS NULL", name_, dialect::quote(column, '`'))));
  }

  void check_duplicates(const std::vector<std::string>& names) {
    ast::Expressions columns;
    std::vector<std::string> quoted;
    for (const std::string& name : names) {
      columns.push_back(ast::column(kAlias, name));
      quoted.push_back(dialect::quote(name, '`'));
    }
    ast::Select repeated = ast::select(
        ast::list(ast::named(ast::call("row", std::move(columns)), "key"), ast::call("count_star")), scan());
    repeated->aggregate_handling = duckdb::AggregateHandling::FORCE_AGGREGATES;  // GROUP BY ALL
    repeated->having = ast::compare(duckdb::ExpressionType::COMPARE_GREATERTHAN, ast::call("count_star"),
                                    ast::constant(Value::BIGINT(1)));
    const std::vector<Value> found =
        runner_
            .first_row(ast::select(ast::list(ast::call("count_star"), ast::call("min", ast::column("repeated", "key"))),
                                   ast::subquery(std::move(repeated), "repeated")))
            .value();
    if (found[0].GetValue<int64_t>() == 0) return;
    rows_.push_back(
        finding({"duplicate_key",
                 {},
                 format_text("Keys that several rows have: {}, such as ({}) = {}", found[0].ToString(),
                             join(names, ", "), found[1].ToString())},
                "Upsert the right row for each, which replaces all that have its key. This statement picks any one",
                format_text("INSERT OR REPLACE INTO {0} SELECT * FROM {0} QUALIFY count(*) OVER (PARTITION BY {1}) > 1",
                            name_, join(quoted, ", "))));
  }

  QueryRunner& runner_;
  Housekeeper table_;
  TableSource source_;
  std::shared_ptr<const TableMetadata> metadata_;
  std::vector<FileSlice> files_;
  std::string name_;
  std::vector<Damage> damage_;
  std::set<std::string> damaged_paths_;
  Rows rows_;
};

}  // namespace

Rows check_table(const Invocation& call) {
  std::shared_ptr<Transaction> table;
  std::optional<TableCheck> check;
  try {
    table = call.table();
    check.emplace(call, *table);
  } catch (const Error& error) {
    // A table that does not exist is not damaged.
    if (table ? !shows_damage(error) : error.kind() != ErrorKind::kCorrupt) throw;
    return {finding({"listing", {}, error.what()},
                    format_text("{}, and check again: the table's files cannot be listed without it", kFromBackup))};
  }
  return std::move(*check).run();
}

}  // namespace lakelet::engine::procedures
