#include "engine/upkeep/after_commit.h"

#include "engine/commands/publishing.h"
#include "engine/errors.h"
#include "engine/upkeep/auto_compaction.h"
#include "engine/upkeep/housekeeper.h"
#include "table/auto_compaction.h"
#include "table/upkeep_policy.h"

namespace lakelet::engine {
namespace {

struct LastCommit final : duckdb::ClientContextState {
  Timestamp time{};
};

LastCommit& last_commit_of(QueryRunner& runner) {
  return *runner.context().registered_state->GetOrCreate<LastCommit>("lakelet_last_commit");
}

// The error of a step that follows a commit, which stands whatever happens here.
std::optional<Error> attempt(QueryRunner& runner, const std::function<void()>& step) {
  std::optional<Error> failure;
  try {
    calling_duckdb(step);
  } catch (const Error& error) {
    failure = error;
  }
  runner.workspace().end_transaction();
  return failure;
}

std::string lagging_face(const std::string& label, const Error& error) {
  // The error of an interrupt says that the statement changed nothing.
  const bool is_cancelled = error.kind() == ErrorKind::kCancelled;
  return format_text("What is published of table {} is behind it: {}", label,
                     is_cancelled ? "publishing was interrupted. CALL publish brings it up to date" : error.what());
}

bool is_auto_compaction_on(QueryRunner& runner) {
  duckdb::Value value;
  runner.context().TryGetCurrentSetting(kAutoCompactSetting, value);
  return !value.IsNull() && value.GetValue<bool>();
}

}  // namespace

AfterCommit::AfterCommit(QueryRunner& runner) : runner_(runner) {
  for (const std::shared_ptr<Transaction>& table : runner.workspace().written()) {
    const TableUpkeep* upkeep = table->log()->upkeep();
    if (!table->has_edits() || upkeep == nullptr) continue;
    written_.push_back({housekeeper_of(runner, *table), table->view()->metadata(),
                        table->base() && is_compaction_round(upkeep->commit_count(*table->base()) + 1)});
  }
}

Timestamp last_commit_time(QueryRunner& runner) { return last_commit_of(runner).time; }

void AfterCommit::run(Effect& effect) const {
  last_commit_of(runner_).time = runner_.workspace().database().services().environment->now();
  // A RESTORE or an ALTER leaves the files as the user asked for them.
  const bool wrote_rows =
      effect.rows_inserted + effect.rows_updated + effect.rows_deleted > 0 || effect.action == "COMMIT";
  for (const Written& written : written_) {
    const Housekeeper& table = written.table;
    if (written.is_compaction_round && wrote_rows && is_auto_compaction_on(runner_)) {
      const std::optional<Error> error = attempt(runner_, [&] {
        if (policy_of(*written.metadata).compacts_after_commits) compact_at_once(runner_, table.log, table.label);
      });
      if (auto warning = error ? compaction_warning(table.label, *error) : std::nullopt)
        effect.warnings.push_back(std::move(*warning));
    }
    if (const auto error =
            attempt(runner_, [&] { publish_if_asked(runner_, table.log, *written.metadata, table.label); }))
      effect.warnings.push_back(lagging_face(table.label, *error));
  }
}

std::vector<std::string> refreshing_faces(QueryRunner& runner, const TableName& name,
                                          const std::function<void()>& body) {
  const auto current_version = [&] {
    std::optional<Version> version;
    runner.workspace().end_transaction();
    if (!name.name.empty()) attempt(runner, [&] { version = runner.workspace().open(name)->view()->version(); });
    return version;
  };
  const std::optional<Version> before = current_version();
  body();
  return before && before != current_version() ? refresh_faces(runner, name) : std::vector<std::string>();
}

std::vector<std::string> refresh_faces(QueryRunner& runner, const TableName& name) {
  if (runner.workspace().database().is_read_only()) return {};
  runner.workspace().end_transaction();
  const std::optional<Error> error = attempt(runner, [&] {
    const std::shared_ptr<Transaction> table = runner.workspace().open(name);
    if (table->log()->upkeep() != nullptr)
      publish_if_asked(runner, table->log(), *table->view()->metadata(), table->label());
  });
  if (!error) return {};
  return {lagging_face(name.to_string(), *error)};
}

}  // namespace lakelet::engine
