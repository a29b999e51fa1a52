#include "engine/views/commands.h"

#include "engine/collation.h"
#include "engine/commands/commands.h"
#include "engine/errors.h"
#include "engine/layout/rescue.h"
#include "engine/upkeep/after_commit.h"
#include "engine/views/refresh.h"
#include "engine/write/application.h"
#include "engine/write/save.h"

namespace lakelet::engine {
namespace {

using duckdb::Value;
using views::Definition;
using views::Refreshed;
using views::RefreshMode;

constexpr const char* kCreate = "CREATE MATERIALIZED VIEW";
constexpr const char* kRefresh = "REFRESH MATERIALIZED VIEW";
constexpr int kMostRuns = 10;

Effect effect_of(const char* action, const Transaction& view, const Refreshed& done, std::string detail) {
  return {.action = action,
          .table = view.label(),
          .rows_inserted = done.rows.inserted,
          .rows_deleted = done.rows.deleted,
          .detail = std::move(detail)};
}

// Positions in DuckDB's errors are those of the stored query, not of the user's statement.
template <typename Body>
decltype(auto) about_view(const std::string& context, const Body& body) {
  try {
    return in_context(context, body);
  } catch (const LocatedError& error) {
    throw Error(error.kind(), error.what());
  }
}

views::ViewQuery bound_query(QueryRunner& runner, const TableName& name, const Definition& definition) {
  views::ViewQuery query(runner, name, definition);
  if (query.shape().has_text || !query.shape().is_determined)
    refuse_default_collation(runner.context(), "a materialised view");
  return query;
}

Refreshed refresh_view(QueryRunner& runner, const TableName& name, RefreshMode mode) {
  const std::shared_ptr<Transaction> view = runner.workspace().open(name);
  const Definition definition = Definition::of(*view);
  return about_view("Cannot refresh materialised view " + view->label(), [&] {
    const views::TimeZoneScope zone(runner, definition.time_zone);
    return views::refresh(runner, view, bound_query(runner, name, definition), mode);
  });
}

class StackRefresher {
 public:
  StackRefresher(QueryRunner& runner, const TableName& within, RefreshMode mode)
      : runner_(runner), workspace_(runner.workspace()), mode_(mode) {
    for (const std::string& space : workspace_.catalog_of(within).namespaces()) {
      for (const Relation& relation : workspace_.relations_in({space, "", within.catalog})) {
        if (is_view(relation)) views_.emplace(relation.log->identity(), relation.name);
      }
    }
  }

  procedures::Rows refresh_all() && {
    for (const auto& [identity, name] : views_) visit(identity, name);
    return std::move(rows_);
  }

  procedures::Rows refresh_one(const TableName& name) && {
    visit(workspace_.open(name)->log()->identity(), name);
    return std::move(rows_);
  }

 private:
  bool is_view(const Relation& relation) const {
    try {
      return relation.log && Definition::is_in(*workspace_.open(relation)->view()->metadata());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kCancelled) throw;
      return false;
    }
  }

  void visit(const std::string& identity, const TableName& name) {
    if (!visited_.insert(identity).second) return;
    path_.insert(identity);
    try {
      for (const std::string& source : sources_of(name)) {
        if (path_.contains(source))
          fail(ErrorKind::kInvalid, "It is among its own sources. Define it over other tables");
        if (const auto view = views_.find(source); view != views_.end()) visit(source, view->second);
      }
      refresh_and_commit(name);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      rows_.push_back({Value(name.to_string()), Value("failed"), Value(error.what())});
    }
    path_.erase(identity);
  }

  std::vector<std::string> sources_of(const TableName& name) {
    workspace_.end_transaction();
    const views::ViewQuery query(runner_, name, Definition::of(*workspace_.open(name)));
    std::vector<std::string> sources;
    for (const views::Source& source : query.shape().sources) sources.push_back(source.table->log()->identity());
    return sources;
  }

  void refresh_and_commit(const TableName& name) {
    for (int run = 1;; ++run) {
      workspace_.end_transaction();
      try {
        const Refreshed done = refresh_view(runner_, name, mode_);
        Effect effect = effect_of(kRefresh, *workspace_.open(name), done, done.in_words());
        const AfterCommit after_commit(runner_);
        const std::optional<Version> version = commit_past_rewrites(runner_);
        workspace_.end_transaction();
        after_commit.run(effect);
        for (const std::string& warning : effect.warnings) effect.detail += ". " + warning;
        constexpr const char* kWays[] = {"current", "incremental", "recomputed"};
        rows_.push_back({Value(effect.table), Value(kWays[static_cast<size_t>(done.way)]), Value(effect.detail),
                         version ? Value::BIGINT(static_cast<int64_t>(*version)) : Value(),
                         Value::BIGINT(effect.rows_inserted), Value::BIGINT(effect.rows_deleted)});
        return;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConflict || run == kMostRuns) throw;
      }
    }
  }

  QueryRunner& runner_;
  Workspace& workspace_;
  RefreshMode mode_;
  std::map<std::string, TableName> views_;  // by their logs' identities, as are the next two
  std::set<std::string> visited_;
  std::set<std::string> path_;
  procedures::Rows rows_;
};

}  // namespace

Outcome create_materialized_view(QueryRunner& runner, const TableName& name, const dialect::CreateTable& create) {
  refuse_inside_transaction(runner, kCreate);
  if (create.if_not_exists && !format_of_location_schema(name.space) && runner.workspace().find(name))
    return done(kCreate, name.to_string(), "it exists already");
  const Definition definition = Definition::in_session(runner, name, create.view_query.value());
  const std::string context = "Cannot create materialised view " + name.to_string();
  const views::ViewQuery query = about_view(context, [&] { return bound_query(runner, name, definition); });
  const views::QueryShape& shape = query.shape();

  dialect::CreateTable table = create;
  table.query.reset();
  table.view_query.reset();
  table.properties.merge(definition.to_properties());
  for (size_t i = 0; i < shape.names.size(); ++i)
    table.columns.push_back({.path = {shape.names[i]}, .type = {.text = shape.types[i].ToString()}});
  const ApplicationScope no_application(runner.context(), std::nullopt);
  Outcome created = create_table(runner, name, table, std::nullopt);
  if (runner.workspace().written().empty()) return created;

  const std::shared_ptr<Transaction> view = runner.workspace().written().front();
  const Refreshed filled = about_view(context, [&] { return views::refresh(runner, view, query, RefreshMode::kFull); });
  return {.effect = effect_of(kCreate, *view, filled,
                              shape.obstacle.empty() ? "" : "each refresh will recompute it, since " + shape.obstacle)};
}

Outcome call_refresh_view(QueryRunner& runner, const dialect::Call& call) {
  using Kind = ProcedureParameter::Kind;
  constexpr ProcedureParameter kParameters[] = {{"table", Kind::kText, ProcedureParameter::Use::kRequired},
                                                {"full", Kind::kBoolean}};
  refuse_inside_transaction(runner, kRefresh);
  const Arguments arguments(runner, call, kParameters);
  const TableName name = table_to_save(runner, arguments.text("table").value());
  const Refreshed done = refresh_view(
      runner, name, arguments.boolean("full").value_or(false) ? RefreshMode::kFull : RefreshMode::kCurrent);
  return {.effect = effect_of(kRefresh, *runner.workspace().open(name), done, done.in_words())};
}

procedures::Rows procedures::refresh_views(const Invocation& call) {
  const RefreshMode mode = call.arguments.boolean("full").value_or(false) ? RefreshMode::kFull : RefreshMode::kIfStale;
  StackRefresher views(call.runner, call.name, mode);
  return call.arguments.text("table") ? std::move(views).refresh_one(call.name) : std::move(views).refresh_all();
}

}  // namespace lakelet::engine
