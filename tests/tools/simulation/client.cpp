#include "simulation/client.h"

#include <algorithm>

#include "model/format_text.h"
#include "simulation/faults.h"
#include "simulation/report.h"

namespace lakelet::simulation {
namespace {

using namespace std::chrono_literals;
using Outcome = Event::Outcome;
using Step = std::function<bool(TableState&)>;

// An hour short of the default, for the difference of the clocks.
constexpr auto kRetention = 167h;

int64_t changed_rows(const Effect& effect) { return effect.rows_inserted + effect.rows_updated + effect.rows_deleted; }

// Without a count, the write only has to be possible.
Step step_of(const Write& write, std::optional<int64_t> count) {
  return [write, count](TableState& state) {
    const int64_t changed = write.effect(state);
    return count && write.has_count ? changed == *count : changed != Write::kRefused;
  };
}

Step step_of(const Filter& filter, Rows seen) {
  return [filter, seen = std::move(seen)](TableState& state) {
    Rows rows;
    std::ranges::copy_if(state.rows, std::back_inserter(rows), filter.holds);
    return rows == seen;
  };
}

std::string query_of(const Filter& filter) { return "SELECT k, p, v FROM t WHERE " + filter.sql; }

}  // namespace

Rows Client::Answer::rows() const {
  Rows rows;
  for (const auto& row : cells) rows.push_back({std::stoll(row.at(0)), std::stoll(row.at(1)), std::stoll(row.at(2))});
  std::ranges::sort(rows);
  return rows;
}

Client::Answer Client::ask(const std::string& sql, const Excuses& excuses, std::optional<int64_t> position) {
  note(position ? format_text("{} -- at position {}", sql, *position) : sql);
  ++tally().statements;
  process_.sleeps = 0;
  wait(process_.cut_off_until - now());
  Answer answer;
  try {
    Result result =
        session_.execute_named(sql, {}, position ? std::optional(ApplicationVersion{"job", *position}) : std::nullopt);
    answer.effect = result.effect().value_or(Effect{});
    std::string text;
    for (TextBatch batch; result.next(TextStyle::kPlain, batch);) {
      for (size_t row = 0; row < batch.rows; ++row) {
        std::vector<std::string>& cells = answer.cells.emplace_back();
        for (const auto& column : batch.columns) text += cells.emplace_back(column[row].value_or("")) + " ";
        text += "| ";
      }
    }
    if (result.effect()) {
      text += format_text("{} rows, version {} {}", changed_rows(answer.effect), answer.effect.version.value_or(-1),
                          answer.effect.detail);
    }
    note("  = " + text);
  } catch (const Error& error) {
    note(format_text("  = error {}: {}", static_cast<int>(error.kind()), error.what()));
    if (!is_excused(error.kind(), excuses)) fail_seed(format_text("{} failed: {}", sql, error.what()));
    answer.error = error.kind();
    tally().conflicts += error.kind() == ErrorKind::kConflict ? 1 : 0;
    tally().unknown_outcomes += error.kind() == ErrorKind::kOutcomeUnknown ? 1 : 0;
  }
  return answer;
}

bool Client::is_excused(ErrorKind error, const Excuses& excuses) const {
  switch (error) {
    case ErrorKind::kConflict:
    case ErrorKind::kUnavailable:
    case ErrorKind::kOutcomeUnknown:
      return table_.expects_errors;
    case ErrorKind::kCorrupt:
    case ErrorKind::kNotFound:
      if (excuses.oldest_version == Timestamp::max()) return false;
      // Others roll back a Hudi transaction whose heartbeat has expired, and so delete its files.
      if (excuses.reads_own_files && weather.spares_lease && now() - excuses.oldest_version > 150s) return true;
      return table_.running_vacuums > 0 ||
             excuses.oldest_version <= std::max<Timestamp>(table_.last_vacuum_end, now() - kRetention);
    case ErrorKind::kInvalid:
      return excuses.may_be_refused;
    case ErrorKind::kUnsupported:
      return excuses.may_be_unsupported;
    default:
      return false;
  }
}

void Client::conclude(Event& event, const Answer& answer, Timestamp started) {
  if (answer.error == ErrorKind::kOutcomeUnknown) return;
  event.end = table_.history.tick();
  event.outcome = answer.error ? Outcome::kFailed : answer.effect.version ? Outcome::kCommitted : Outcome::kObserved;
  if (event.outcome != Outcome::kCommitted) return;
  table_.commits.push_back({*answer.effect.version, started, &event});
  ++tally().commits;
}

void Client::write(const Write& write) {
  const Excuses excuses{.may_be_refused = write.may_be_refused};
  // It is recorded first, since the process may not live to see the answer.
  Event& event = table_.history.add({.text = write.sql, .start = table_.history.tick(), .steps = {step_of(write, {})}});
  const Answer answer = ask(write.sql, excuses, write.position);
  conclude(event, answer, excuses.oldest_version);
  if (!answer.error) event.steps = {step_of(write, changed_rows(answer.effect))};
  if (answer.error != ErrorKind::kInvalid) return;
  event.outcome = Outcome::kObserved;
  event.steps = {step_of(write, Write::kRefused)};
}

void Client::read(const Filter& filter) {
  const int64_t start = table_.history.tick();
  const Answer answer = ask(query_of(filter), {});
  if (answer.error) return;
  table_.history.add({.text = format_text("{} = {}", query_of(filter), to_text(answer.rows())),
                      .start = start,
                      .end = table_.history.tick(),
                      .outcome = Outcome::kObserved,
                      .steps = {step_of(filter, answer.rows())}});
}

void Client::run_transaction() {
  const Timestamp started = now();
  // Until its COMMIT it has no steps, and so no effect.
  Event& event = table_.history.add({.text = "BEGIN", .start = table_.history.tick()});
  std::vector<Step> steps;
  const bool only_appends = chance(0.3);  // Then nothing but a VACUUM can stop it.
  ask("BEGIN", {});
  for (int64_t left = 2 + below(2); left > 0; --left) {
    Answer answer;
    if (left > 1 && !only_appends && chance(0.5)) {
      const Filter filter = draw_filter();
      answer = ask(query_of(filter), {.oldest_version = started, .reads_own_files = true});
      steps.push_back(step_of(filter, answer.rows()));
      event.text += "; " + query_of(filter);
    } else {
      const Write write = only_appends ? append_fresh_rows() : draw_write(table_.is_keyed);
      answer =
          ask(write.sql, {.oldest_version = started, .may_be_refused = write.may_be_refused, .reads_own_files = true});
      steps.push_back(step_of(write, changed_rows(answer.effect)));
      event.text += "; " + write.sql;
    }
    if (answer.error) {
      event.outcome = Outcome::kFailed;
      ask("ROLLBACK", {});
      return;
    }
    wait(up_to(weather.latency * (chance(0.3) ? 300 : 30)));
  }
  event.steps = std::move(steps);
  conclude(event, ask("COMMIT", {.oldest_version = started, .reads_own_files = true}), started);
}

void Client::maintain(const std::string& sql) { ask(sql, {}); }

void Client::vacuum(bool retains_nothing) {
  if (!retains_nothing) return maintain("VACUUM t");
  ++table_.running_vacuums;
  // Only another's deletions excuse it.
  ask("VACUUM t RETAIN 0 HOURS FORCE", {table_.expects_errors ? now() : Timestamp::max()});
  --table_.running_vacuums;
  table_.last_vacuum_end = now();
}

// A Hudi version is the start of its commit, so a write that began earlier and ended later joins it.
std::optional<Knowledge::Commit> Client::draw_commit() const {
  const int64_t count = std::ssize(table_.commits);
  const Knowledge::Commit& commit =
      table_.commits[count - 1 - below(chance(0.5) ? count : std::min<int64_t>(count, 3))];
  if (table_.is_hudi && !table_.history.ran_alone(*commit.event)) return std::nullopt;
  return commit;
}

std::optional<Rows> Client::read_past(const Knowledge::Commit& commit, const std::string& name,
                                      const Excuses& excuses) {
  const Answer answer = ask("SELECT k, p, v FROM t VERSION AS OF " + name, excuses);
  if (answer.error) return std::nullopt;
  std::optional<Rows>& known = commit.event->rows_after;
  if (known && *known != answer.rows())
    fail_seed(format_text("version {} had the rows {}, and now has {}", name, to_text(*known), to_text(answer.rows())));
  return known = answer.rows();
}

void Client::restore_past() {
  const std::optional<Knowledge::Commit> past = draw_commit();
  const std::optional<Rows> rows =
      past ? read_past(*past, std::to_string(past->version), {past->started}) : std::nullopt;
  if (!rows) return;
  const Write write = restore(past->version, *rows);
  const Timestamp started = now();
  Event& event = table_.history.add({.text = write.sql, .start = table_.history.tick(), .steps = {step_of(write, {})}});
  // On Iceberg its version is the old snapshot, which may expire as early as that does.
  conclude(event, ask(write.sql, {past->started}), std::min(started, past->started));
}

void Client::tag_past() {
  const std::optional<Knowledge::Commit> past = draw_commit();
  if (!past) return;
  const std::string name = format_text("tag{}", table_.history.tick());
  // Hudi refuses a tag on some archived versions.
  const Answer answer = ask(format_text("ALTER TABLE t CREATE TAG {} AS OF VERSION {}", name, past->version),
                            {.oldest_version = past->started, .may_be_unsupported = table_.is_hudi});
  if (!answer.error) table_.tags[name] = *past;
}

void Client::read_tags() {
  for (const auto& [name, commit] : table_.tags) read_past(commit, "'" + name + "'", {Timestamp::max()});
}

void Client::check_table() {
  for (const std::vector<std::string>& finding : ask("CALL system.check_table('t')", {Timestamp::max()}).cells) {
    // Small indexes are not synced.
    if (finding.at(0) == "index" && table_.has_lost_power) continue;
    fail_seed(format_text("the check found {} {}: {}", finding.at(0), finding.at(1), finding.at(2)));
  }
}

void Client::act_as_writer() {
  const int64_t choice = below(20);
  if (choice < 5) return run_transaction();
  if (choice < 7) return write(insert_once());
  if (choice < 8) return restore_past();
  write(draw_write(table_.is_keyed));
}

void Client::act_as_reader() {
  const std::optional<Knowledge::Commit> past = chance(0.3) ? draw_commit() : std::nullopt;
  if (past) {
    read_past(*past, std::to_string(past->version), {past->started});
  } else {
    read(chance(0.7) ? Filter() : draw_filter());
  }
}

void Client::act_as_maintainer() {
  const int64_t choice = below(24);
  if (choice < 8 || (table_.vacuums_everything && chance(0.3))) return vacuum(table_.vacuums_everything);
  if (choice < 14) return maintain("OPTIMIZE t");
  if (choice < 15) return maintain("OPTIMIZE t ZORDER BY (v)");
  if (choice < 17) return maintain("CALL system.maintain('t', 'checkpoint')");
  if (choice < 18) return maintain(format_text("ALTER TABLE t SET TBLPROPERTIES ('note' = '{}')", below(1000)));
  if (choice < 19) return maintain("REORG TABLE t APPLY (PURGE)");
  if (choice < 20) return maintain("CALL system.maintain('t')");
  if (choice < 22) return maintain(table_.own_service);
  tag_past();
}

}  // namespace lakelet::simulation
