#include "ingest/clock.h"
#include "ingest/sql_text.h"
#include "ingest/table_shape.h"
#include "ingest/target_table.h"
#include "model/error.h"

namespace lakelet::ingest {
namespace {

constexpr const char* kStaged = "lakelet_staged_load";

}  // namespace

LoadTarget TargetTable::load_target() const {
  return {.table = name_,
          .format = options_.format,
          .key = options_.source.key,
          .excluded = options_.source.excluded,
          .partition_by = options_.partition_by,
          .properties = options_.properties};
}

std::optional<int64_t> TargetTable::load(const Load& load, const Position& position, int64_t& rows) {
  if (options_.source.keeps_history || options_.periods) return load_staged(load, position, rows);
  begin();
  if (must_empty_) empty(now_micros());
  rows = load.write(session_, load_target());
  refresh();
  if (load.before_commit && metadata() != nullptr) load.before_commit(session_, load_target());
  return commit(advanced(position));
}

// A load's rows are sorted into their periods. Late rows, and those without a time, go with the first.
std::optional<int64_t> TargetTable::load_staged(const Load& load, const Position& position, int64_t& rows) {
  const std::string staged = format_text("temp.{}", kStaged);
  session_.execute("BEGIN");
  load.stage(session_, kStaged);
  session_.execute("COMMIT");
  rows = std::stoll(*values_of(session_, "SELECT count(*) FROM " + staged).at(0));
  const Shape shape{.schema = engine::columns_of(session_.connection(), "FROM " + staged), .has_every_column = false};
  const StoredShape stored = metadata() != nullptr ? StoredShape(*metadata(), options_) : StoredShape();
  const std::shared_ptr<const Layout> layout = layout_of(shape, source_table_, stored.key, options_);

  std::vector<int64_t> periods;
  const std::string period = options_.periods ? options_.periods->sql() : "NULL";
  // Of an unfinished load, the rows up to the table's period are in.
  const bool resumes = stored_.unfinished_load == load.id && stored_.period;
  std::string is_left = resumes ? format_text("({}) > {}", period, *stored_.period) : "true";
  const std::string floor = stored_.period ? std::to_string(*stored_.period) : "NULL";
  for (const auto& value :
       values_of(session_, format_text("SELECT DISTINCT greatest({}, {}) FROM {} WHERE {} ORDER BY 1", period, floor,
                                       staged, is_left))) {
    if (value) periods.push_back(std::stoll(*value));
  }
  for (size_t i = 0;; ++i) {
    const bool is_last = i + 1 >= periods.size();
    if (i < periods.size() && periods[i] != stored_.period) tag();
    begin();
    adopt(*layout);
    apply_staged(*layout,
                 is_last ? is_left : format_text("{} AND coalesce(({}) <= {}, true)", is_left, period, periods[i]));
    StoredPosition next = advanced(is_last ? position : Position{});
    if (i < periods.size()) next.period = periods[i];
    if (is_last) {
      if (load.before_commit) load.before_commit(session_, load_target());
      session_.execute("DROP TABLE " + staged);
      return commit(std::move(next));
    }
    next.unfinished_load = load.id;
    commit(std::move(next));
    is_left = format_text("({}) > {}", period, periods[i]);
  }
}

void TargetTable::apply_staged(const Layout& layout, const std::string& condition) {
  const Schema& stored = metadata()->schema;
  Changes changes{.table = name_, .key = layout.key};
  std::string values;
  for (const size_t column : layout.kept) {
    const std::string& name = layout.shape.schema.fields[column].name;
    const std::optional<size_t> own = stored.position_of(name);
    if (!own) continue;
    values += format_text("CAST({0} AS {1}) AS {0}, ", identifier(name), type_text(stored.fields[*own].type));
    changes.columns.push_back(name);
  }
  changes.query = format_text("SELECT {}false AS {}, rowid AS {}, {} AS {} FROM temp.{} WHERE {}", values, kIsDeleted,
                              kArrival, now_micros(), kChangedAt, kStaged, condition);
  const bool takes_last = !layout.key.empty() && !options_.source.keeps_history && !metadata()->ordering_field;
  if (takes_last) {
    changes.query = format_text("FROM ({}) QUALIFY rank() OVER (PARTITION BY {} ORDER BY {} DESC) = 1", changes.query,
                                for_each(layout.key, "@"), kArrival);
  }
  apply(changes, takes_last);
}

}  // namespace lakelet::ingest
