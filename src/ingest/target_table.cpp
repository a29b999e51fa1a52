#include "ingest/target_table.h"

#include <algorithm>

#include "ingest/clock.h"
#include "ingest/sql_text.h"
#include "ingest/table_shape.h"
#include "model/error.h"

namespace lakelet::ingest {
namespace {

constexpr const char* kCopiedKeys = "lakelet_copied_keys";
constexpr const char* kForgetting = "delta.setTransactionRetentionDuration";

}  // namespace

TargetTable::TargetTable(const Lake& lake, std::string name, std::string source_table, std::string identity,
                         const PipelineOptions& options, bool starts_anew)
    : session_(lake.connect()),
      name_(std::move(name)),
      source_table_(std::move(source_table)),
      identity_(std::move(identity)),
      options_(options),
      starts_anew_(starts_anew),
      // A version that is tagged must not get other files afterwards.
      compactor_(lake, session_, name_, !options.periods) {
  refresh();
  in_table_ = StoredPosition::read(state_.positions, identity_);
  stored_ = starts_anew ? StoredPosition{.commits = in_table_.commits} : in_table_;
}

void TargetTable::check() {
  if (session_.in_transaction()) return;
  refresh();
  check_state();
}

void TargetTable::check_state() {
  const int64_t commits = StoredPosition::read(state_.positions, identity_).commits;
  if (options_.stops_after_restore && !starts_anew_ && commits > 0 && state_.version != checked_version_) {
    const std::string query = format_text("SELECT is_restored FROM lake_positions({}, {})", literal(name_),
                                          literal(StoredPosition::id_of_commits(identity_)));
    if (values_of(session_, query) == std::vector<std::optional<std::string>>{"true"}) {
      fail(ErrorKind::kInvalid,
           "it was restored to an earlier version, so it may lack rows that its position claims. Pass --resnapshot to "
           "copy the source anew");
    }
    checked_version_ = state_.version;
  }
  if (commits != in_table_.commits) fail(ErrorKind::kConflict, "another copy of the pipeline has written it");
}

void TargetTable::begin() {
  if (session_.in_transaction()) return;
  if (metadata() == nullptr && !state_.space.empty())
    session_.execute("CREATE NAMESPACE IF NOT EXISTS " + state_.space);
  if (metadata() != nullptr) compactor_.resume();
  compactor_.begin_transaction();
  session_.execute("BEGIN");
  refresh();
  check_state();
  must_empty_ = starts_anew_ && metadata() != nullptr;
}

void TargetTable::begin_copy() {
  begin();
  is_copy_ = true;
  must_empty_ = metadata() != nullptr;
  if (!must_empty_ || starts_anew_ || stored_.commits > 0) return;
  if (values_of(session_, format_text("SELECT 1 FROM {} LIMIT 1", name_)).empty()) return;
  fail(ErrorKind::kInvalid,
       "it has rows that this pipeline did not write. Name a new table, or pass --resnapshot to replace them");
}

void TargetTable::write(const Steps& steps) {
  begin();
  // Guessed types only grow, so the last guess is the best, and spares the table the earlier ones.
  const auto last =
      std::ranges::find_if(steps.rbegin(), steps.rend(), [](const Step& step) { return step.rows != nullptr; });
  const bool is_guessed = last != steps.rend() && !last->rows->layout->shape.has_every_column;
  if (is_guessed) adopt(*last->rows->layout);
  for (const Step& step : steps) {
    if (!step.rows) {
      empty(step.time);
      continue;
    }
    if (!is_guessed) adopt(*step.rows->layout);
    if (step.begin < step.end) apply(step);
  }
}

void TargetTable::adopt(const Layout& layout) {
  if (metadata() == nullptr) return create(layout);
  const bool keeps_history = options_.source.keeps_history;
  const bool may_replace = must_empty_ && starts_anew_ && !keeps_history;
  if (may_replace) {
    try {
      StoredShape shape(*metadata(), options_);
      grow(shape, layout, source_table_, options_.source);
    } catch (const Error&) {
      return create(layout);
    }
  }
  if (must_empty_ && !(is_copy_ && keeps_history)) empty(now_micros());
  try {
    if (evolve_table(session_, name_, *metadata(), layout)) refresh();
  } catch (const Error& error) {
    if (!may_replace || error.kind() != ErrorKind::kUnsupported) throw;
    create(layout);
  }
}

void TargetTable::create(const Layout& layout) {
  create_table(session_, name_, layout, options_, metadata() != nullptr);
  must_empty_ = false;
  refresh();
}

void TargetTable::empty(int64_t micros) {
  must_empty_ = false;
  if (metadata() == nullptr) return;
  if (options_.source.keeps_history) return end_versions(session_, name_, micros);
  session_.execute("TRUNCATE " + name_);
}

void TargetTable::apply(const Step& step) {
  const Layout& layout = *step.rows->layout;
  const Keep keep = options_.source.keeps_history ? Keep::kLastOfEachTransaction
                    : metadata()->ordering_field  ? Keep::kAllFromLastDelete
                                                  : Keep::kLast;
  const NetChanges net(step, keep);
  const engine::StagedRows staged(session_.connection(), net.schema(), net.rows());
  Changes changes = changes_of(layout, net);
  if (keep != Keep::kAllFromLastDelete || net.stored_columns().empty()) return apply(changes, keep == Keep::kLast);
  // The deletes run first, and would take the unchanged values of a row whose key moves.
  session_.execute(format_text("CREATE TEMP TABLE lakelet_completed AS {} ORDER BY {}", changes.query, kArrival));
  changes.query = "FROM temp.lakelet_completed";
  apply(changes, false);
  session_.execute("DROP TABLE temp.lakelet_completed");
}

void TargetTable::apply(const Changes& changes, bool has_one_change_a_key) {
  if (!options_.source.keeps_history) {
    if (changes.key.empty()) return changes.has_deletes ? add_and_remove(session_, changes) : append(session_, changes);
    return has_one_change_a_key ? merge(session_, changes) : upsert(session_, changes);
  }
  add_versions(session_, changes);
  if (!must_empty_) return;
  const std::string keys = format_text("SELECT {} FROM ({})", for_each(changes.key, "@"), changes.query);
  session_.execute(copied_key_.empty() ? format_text("CREATE TEMP TABLE {} AS {}", kCopiedKeys, keys)
                                       : format_text("INSERT INTO temp.{} {}", kCopiedKeys, keys));
  copied_key_ = changes.key;
}

Changes TargetTable::changes_of(const Layout& layout, const NetChanges& net) const {
  const Schema& stored = metadata()->schema;
  const auto value_of = [&](const std::string& staged, size_t column) {
    const Field& given = layout.shape.schema.fields[column];
    return cast_text("r." + staged, given.type, stored.fields[*stored.position_of(given.name)].type);
  };
  Changes changes{.table = name_, .key = layout.key, .has_deletes = net.has_deletes()};
  std::string values;
  for (const size_t column : layout.kept) {
    const std::string& name = layout.shape.schema.fields[column].name;
    if (!stored.position_of(name)) continue;  // it has had only NULLs
    std::string value = value_of(NetChanges::value(column), column);
    if (std::ranges::count(net.stored_columns(), column) > 0)
      value =
          format_text("CASE WHEN r.{} THEN o.{} ELSE {} END", NetChanges::is_stored(column), identifier(name), value);
    values += format_text("{} AS {}, ", value, identifier(name));
    changes.columns.push_back(name);
  }
  const bool keeps_history = options_.source.keeps_history;
  if (keeps_history) values += format_text("r.{} AS {}, ", NetChanges::kTime, kChangedAt);
  changes.query = format_text("SELECT {}r.{} AS {}, r.{} AS {} FROM {} r", values, NetChanges::kDeleted, kIsDeleted,
                              NetChanges::kOrder, kArrival, engine::StagedRows::kTable);
  if (net.stored_columns().empty()) return changes;
  std::vector<std::string> conditions;
  for (const size_t column : layout.key_positions()) {
    conditions.push_back(format_text("o.{} = {}", identifier(layout.shape.schema.fields[column].name),
                                     value_of(NetChanges::origin(column), column)));
  }
  if (keeps_history) conditions.push_back(format_text("o.{} IS NULL", kValidTo));
  changes.query += format_text(" LEFT JOIN {} o ON {}", name_, join(conditions, " AND "));
  return changes;
}

StoredPosition TargetTable::advanced(const Position& position) const {
  StoredPosition next = stored_;
  if (is_copy_) next.source.clear();
  for (const auto& [part, value] : position) {
    int64_t& own = next.source.try_emplace(part, value).first->second;
    own = std::max(own, value);
  }
  next.unfinished_load = 0;
  return next;
}

std::optional<int64_t> TargetTable::commit(const Position& position, std::optional<int64_t> period) {
  StoredPosition next = advanced(position);
  next.period = std::max(next.period, period);
  return commit(std::move(next));
}

std::optional<int64_t> TargetTable::commit(StoredPosition next) {
  begin();
  if (metadata() == nullptr) {
    roll_back();
    return std::nullopt;
  }
  if (!copied_key_.empty()) {
    end_versions(
        session_, name_, now_micros(),
        format_text("NOT EXISTS (FROM temp.{} s WHERE {})", kCopiedKeys, for_each(copied_key_, "t.@ = s.@", " AND ")));
    session_.execute(format_text("DROP TABLE temp.{}", kCopiedKeys));
  } else if (must_empty_) {
    empty(now_micros());
  }
  ++next.commits;
  // A table that was replaced may have forgotten what it held.
  refresh();
  if (metadata()->properties.contains(kForgetting) && !next.source.empty()) {
    fail(ErrorKind::kInvalid, "with {} it would forget its position, and get rows twice. UNSET that property",
         kForgetting);
  }
  for (const auto& [id, value] : next.changes_from(StoredPosition::read(state_.positions, identity_), identity_))
    session_.execute(format_text("CALL system.set_position({}, {}, {})", literal(name_), literal(id), value));
  const Effect effect = *session_.execute("COMMIT").effect();
  compactor_.end_transaction(state_.calls_for_compaction);
  warnings_.insert(warnings_.end(), effect.warnings.begin(), effect.warnings.end());
  in_table_ = stored_ = std::move(next);
  checked_version_.reset();  // the commit may have landed on a restore, and the next may return to that version
  starts_anew_ = false;
  is_tagged_ = is_copy_ = must_empty_ = false;
  copied_key_.clear();
  return effect.version;
}

std::optional<int64_t> TargetTable::lag_since(std::optional<int64_t> change) {
  if (!change) return std::nullopt;
  return std::max<int64_t>(0, engine::last_commit_micros(session_.connection()) - *change);
}

std::vector<std::string> TargetTable::take_warnings() {
  std::ranges::move(compactor_.take_warnings(), std::back_inserter(warnings_));
  return std::exchange(warnings_, {});
}

void TargetTable::tag() {
  if (is_tagged_ || !options_.periods || !stored_.period || session_.in_transaction()) return;
  check();
  session_.execute(format_text("ALTER TABLE {} CREATE OR REPLACE TAG {} AS OF VERSION {}", name_,
                               identifier(options_.periods->tag(*stored_.period)),
                               static_cast<int64_t>(*state_.version)));
  is_tagged_ = true;
}

void TargetTable::roll_back() noexcept {
  try {
    if (session_.in_transaction()) session_.execute("ROLLBACK");
  } catch (const Error&) {
    // The session's end does the same.
  }
  compactor_.end_transaction(false);
}

}  // namespace lakelet::ingest
