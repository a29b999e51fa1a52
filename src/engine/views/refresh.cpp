#include "engine/views/refresh.h"

#include "engine/changes/difference.h"
#include "engine/errors.h"
#include "engine/views/progress.h"
#include "engine/views/view_rows.h"
#include "engine/write/application.h"

namespace lakelet::engine::views {
namespace {

using Way = Refreshed::Way;

class Refresher {
 public:
  Refresher(QueryRunner& runner, const std::shared_ptr<Transaction>& view, const ViewQuery& query)
      : runner_(runner),
        view_(view),
        query_(query),
        shape_(query.shape()),
        progress_(*view),
        files_(runner, view, progress_.next_generation()),
        rows_(runner, view, shape_) {}

  Refreshed run(RefreshMode mode) {
    if (mode == RefreshMode::kFull) return recompute("that was asked for");
    if (!progress_.has_same_query(shape_)) return recompute("its query or its columns have changed");
    if (progress_.was_written()) return recompute("its table was written or restored");
    if (!shape_.is_determined && mode == RefreshMode::kCurrent) return recompute(shape_.obstacle);
    std::vector<size_t> moved;
    for (size_t i = 0; i < shape_.sources.size(); ++i) {
      if (!progress_.is_at(i, *shape_.sources[i].table)) moved.push_back(i);
    }
    if (moved.empty()) return {};

    std::optional<ViewRows::Edits> edits;
    try {
      if (calling_duckdb([&] { return follow_changes(moved, edits); })) {
        const RowCounts rows = edits ? rows_.apply(*edits) : RowCounts{};
        return finish({.way = edits ? Way::kIncremental : Way::kNone, .rows = rows});
      }
    } catch (const Error& error) {
      // The terms of a join also pair rows that never met, and an expression may fail on those.
      const ErrorKind kind = error.kind();
      if (edits || (kind != ErrorKind::kNotFound && kind != ErrorKind::kUnsupported && kind != ErrorKind::kInvalid &&
                    kind != ErrorKind::kCorrupt))
        throw;
      return recompute(error.what());
    }
    return recompute(shape_.obstacle);
  }

 private:
  // False if the query cannot follow them. It writes no rows.
  bool follow_changes(const std::vector<size_t>& moved, std::optional<ViewRows::Edits>& edits) {
    Inputs inputs;
    inputs.source_changes.resize(shape_.sources.size());
    for (const size_t i : moved) {
      const Source& source = shape_.sources[i];
      const TableDifference difference(runner_.context(), *source.table, progress_.position_in(i, *source.table));
      if (difference.is_empty()) continue;
      if (!shape_.obstacle.empty()) return false;
      inputs.source_changes[i] = changes_of(source, difference);
    }
    if (!shape_.obstacle.empty()) return true;
    for (size_t i = 0; i < shape_.groupings.size(); ++i) {
      GroupState& groups = groupings_.emplace_back(runner_, shape_.groupings[i], files_);
      groups.update(progress_.files_of(i), query_.rows(i, inputs), query_.changes(i, inputs));
      inputs.groups.push_back(groups.rows());
      inputs.group_changes.push_back(groups.changes());
    }
    // This reads the old files again. If one is damaged, or a racing refresh has deleted it, no row is written yet.
    save_groups();
    if (const Relation changes = query_.changes(std::nullopt, inputs)) edits = rows_.plan(changes);
    return true;
  }

  // Rows that were only copied, or changed in other columns, cancel out before they are joined.
  Relation changes_of(const Source& source, const TableDifference& difference) {
    const std::shared_ptr<const TableMetadata> table = source.table->base()->metadata();
    Names names;
    for (const size_t column : source.columns) names.push_back(format_text("c{}", column));
    const Relation used = [&](duckdb::Binder& /*binder*/) {
      ast::Expressions columns;
      for (const size_t column : source.columns)
        columns.push_back(ast::named(ast::column("changed", table->schema.fields[column].name), names[columns.size()]));
      columns.push_back(ast::named(ast::column("changed", kWeightColumn), kWeight));
      return ast::subquery(ast::select(std::move(columns), difference.rows("changed")), "used");
    };
    const HeldRows rows(runner_, difference.has_only_inserts() ? used : net_rows(names, used));
    return rows.count() > 0 ? rows.relation() : Relation();
  }

  Refreshed recompute(std::string reason) {
    groupings_.clear();
    Inputs inputs;
    const bool keeps_groups = shape_.obstacle.empty() && !shape_.groupings.empty();
    for (size_t i = 0; keeps_groups && i < shape_.groupings.size(); ++i) {
      GroupState& groups = groupings_.emplace_back(runner_, shape_.groupings[i], files_);
      groups.compute(query_.rows(i, inputs));
      inputs.groups.push_back(groups.rows());
    }
    const RowCounts rows = rows_.replace(keeps_groups ? query_.rows(std::nullopt, inputs) : query_.whole());
    save_groups();
    return finish({.way = Way::kRecomputed, .reason = std::move(reason), .rows = rows});
  }

  void save_groups() {
    saved_.clear();
    for (GroupState& groups : groupings_) saved_.push_back(groups.save());
  }

  Refreshed finish(Refreshed done) {
    runner_.workspace().begin_writing(view_);
    std::set<int64_t> ids;
    for (const GroupState::Files& files : saved_) ids.insert({files.base.id, files.recent.id});
    progress_.record(shape_, saved_, done.rows.inserted + done.rows.deleted > 0);
    if (!ids.empty() || done.way == Way::kRecomputed) files_.keep_only(std::move(ids));
    return done;
  }

  QueryRunner& runner_;
  std::shared_ptr<Transaction> view_;
  const ViewQuery& query_;
  const QueryShape& shape_;
  Progress progress_;
  StateFiles files_;
  ViewRows rows_;
  std::deque<GroupState> groupings_;
  std::vector<GroupState::Files> saved_;
};

}  // namespace

std::string Refreshed::in_words() const {
  if (way == Way::kRecomputed) return "recomputed, since " + reason;
  return way == Way::kIncremental ? "incremental" : "up to date";
}

Refreshed refresh(QueryRunner& runner, const std::shared_ptr<Transaction>& view, const ViewQuery& query,
                  RefreshMode mode) {
  for (const Source& source : query.shape().sources) {
    if (source.table->log()->identity() == view->log()->identity())
      fail(ErrorKind::kInvalid, "It reads itself. Define it over other tables");
  }
  // A refresh has positions of its own, and must not be skipped in part.
  const ApplicationScope no_application(runner.context(), std::nullopt);
  return Refresher(runner, view, query).run(mode);
}

}  // namespace lakelet::engine::views
