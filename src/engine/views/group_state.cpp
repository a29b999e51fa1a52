#include "engine/views/group_state.h"

#include <duckdb/common/vector_operations/binary_executor.hpp>

#include "model/format_text.h"
#include "model/text.h"

// A group has its keys c<i>, its count `size`, and for the measure of input column c<i>: n<i>, the count of its values,
// and v<i>, their sum or extreme. A floating-point sum also has live<i> and seen<i>: the sum of the magnitudes that it
// holds, and of all that have passed through it, which bounds its rounding error.
namespace lakelet::engine::views {
namespace {

using duckdb::LogicalType;
using enum Measure::Kind;

constexpr const char* kAverageFunction = "lakelet_average";
// The error of a sum then stays below about 1e-12 of its terms' magnitudes.
constexpr std::string_view kMostSeenPerLive = "1e4";
constexpr int64_t kFewGroups = 50'000;
constexpr int64_t kBaseRowsPerRecentRow = 8;

bool is_extreme(const Measure& measure) { return measure.kind == kMinimum || measure.kind == kMaximum; }
bool is_sum(const Measure& measure) { return measure.kind == kSum || measure.kind == kAverage; }
bool is_float_sum(const Measure& measure) { return is_sum(measure) && measure.argument.IsFloating(); }
std::string_view extreme_of(const Measure& measure) { return measure.kind == kMinimum ? "min" : "max"; }

int scale_of(const LogicalType& type) {
  return type.id() == duckdb::LogicalTypeId::DECIMAL ? duckdb::DecimalType::GetScale(type) : 0;
}

std::string sum_type(const Measure& measure) {
  return is_float_sum(measure) ? "DOUBLE" : format_text("DECIMAL(38, {})", scale_of(measure.argument));
}

// Builds a list of columns from patterns in which # stands for a measure's column.
class SelectList {
 public:
  explicit SelectList(const Grouping& grouping, std::string_view key_prefix = "") : grouping_(grouping) {
    for (const std::string& key : numbered(grouping.key_count)) columns_.push_back(std::string(key_prefix) + key);
  }

  void add(std::string_view pattern) { columns_.push_back(filled(pattern)); }
  std::string filled(std::string_view pattern) const {
    return duckdb::StringUtil::Replace(std::string(pattern), "#", std::to_string(column_));
  }
  void for_each_measure(const std::function<void(const Measure&)>& body) {
    column_ = grouping_.key_count;
    for (const Measure& measure : grouping_.measures) {
      body(measure);
      ++column_;
    }
  }
  std::string text() const { return join(columns_, ", "); }

 private:
  const Grouping& grouping_;
  std::vector<std::string> columns_;
  size_t column_ = 0;
};

// Divides as avg() does, so that the two agree to the last bit.
template <typename Real>
void average(duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  const auto unit =
      duckdb::Hugeint::Cast<double>(duckdb::Hugeint::POWERS_OF_TEN[scale_of(arguments.data[0].GetType())]);
  duckdb::BinaryExecutor::Execute<duckdb::hugeint_t, int64_t, double>(
      arguments.data[0], arguments.data[1], result, arguments.size(), [&](duckdb::hugeint_t sum, int64_t count) {
        return static_cast<double>(duckdb::Hugeint::Cast<Real>(sum) / (static_cast<Real>(count) * unit));
      });
}

duckdb::unique_ptr<duckdb::FunctionData> bind_average(
    duckdb::ClientContext& /*context*/, duckdb::ScalarFunction& function,
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
  function.arguments[0] = LogicalType::DECIMAL(38, static_cast<uint8_t>(scale_of(arguments[0]->return_type)));
  return nullptr;
}

}  // namespace

void register_average_function(duckdb::ExtensionLoader& loader) {
  const duckdb::vector<LogicalType> arguments{LogicalType::ANY, LogicalType::BIGINT};
  loader.RegisterFunction(
      duckdb::ScalarFunction(kAverageFunction, arguments, LogicalType::DOUBLE, average<long double>, bind_average));
  loader.RegisterFunction(duckdb::ScalarFunction(format_text("{}_of_small", kAverageFunction), arguments,
                                                 LogicalType::DOUBLE, average<double>, bind_average));
}

GroupState::GroupState(QueryRunner& runner, Grouping grouping, StateFiles& store)
    : runner_(runner), grouping_(std::move(grouping)), store_(store), keys_(numbered(grouping_.key_count)) {}

Relation GroupState::totals(Relation input) const {
  SelectList list(grouping_);
  list.add("count(*) AS size");
  list.for_each_measure([&](const Measure& measure) {
    list.add("count(c#) AS n#");
    if (is_extreme(measure)) list.add(format_text("{}(c#) AS v#", extreme_of(measure)));
    if (is_sum(measure)) list.add(format_text("sum(c#)::{} AS v#", sum_type(measure)));
    if (is_float_sum(measure)) list.add("sum(abs(c#)) AS live#, sum(abs(c#)) AS seen#");
  });
  return query(format_text("SELECT {} FROM input GROUP BY ALL", list.text()), {{"input", std::move(input)}});
}

// An extreme has v<i> of the values that came, and gone<i> of those that left.
Relation GroupState::net_totals(Relation changes) const {
  SelectList list(grouping_);
  list.add("sum(w)::BIGINT AS size");
  list.for_each_measure([&](const Measure& measure) {
    list.add("sum(if(c# IS NULL, 0, w))::BIGINT AS n#");
    if (is_extreme(measure))
      list.add(format_text("{0}(c#) FILTER (w > 0) AS v#, {0}(c#) FILTER (w < 0) AS gone#", extreme_of(measure)));
    if (is_sum(measure)) list.add(format_text("sum(c#::{0} * w)::{0} AS v#", sum_type(measure)));
    if (is_float_sum(measure)) list.add("sum(abs(c#) * w) AS live#, sum(abs(c# * w)) AS seen#");
  });
  const Names columns = numbered(grouping_.key_count + grouping_.measures.size());
  return query(format_text("FROM (SELECT {} FROM input GROUP BY ALL) WHERE size IS NOT NULL", list.text()),
               {{"input", net_rows(columns, std::move(changes))}});
}

// With a last column that says whether the group must be computed from its rows.
Relation GroupState::merged(Relation before, Relation changes) const {
  SelectList list(grouping_, "d.");
  list.add("coalesce(b.size, 0) + d.size AS size");
  std::string is_doubtful = "false";
  list.for_each_measure([&](const Measure& measure) {
    constexpr std::string_view kCount = "coalesce(b.n#, 0) + d.n#";
    const auto sum_of = [](std::string_view name) {
      return format_text("(coalesce(b.{0}#, 0) + coalesce(d.{0}#, 0))", name);
    };
    const auto add = [&](std::string_view name, const std::string& value) {
      list.add(format_text("CASE WHEN {} > 0 THEN {} END AS {}#", kCount, value, name));
    };
    const auto doubt = [&](const std::string& condition) {
      is_doubtful += list.filled(format_text(" OR ({} > 0 AND ({}))", kCount, condition));
    };
    list.add(format_text("{} AS n#", kCount));
    if (is_extreme(measure)) {
      add("v", measure.kind == kMinimum ? "least(b.v#, d.v#)" : "greatest(b.v#, d.v#)");
      doubt(format_text("d.gone# {0} b.v# AND (d.v# {0} b.v#) IS NOT TRUE", measure.kind == kMinimum ? "<=" : ">="));
    }
    if (is_sum(measure)) add("v", format_text("{}::{}", sum_of("v"), sum_type(measure)));
    if (is_float_sum(measure)) {
      add("live", sum_of("live"));
      add("seen", sum_of("seen"));
      doubt(format_text("NOT isfinite({0}) OR {0} > {1} * {2}", sum_of("seen"), kMostSeenPerLive, sum_of("live")));
    }
  });
  return query(format_text("SELECT {}, ({}) IS TRUE AS is_doubtful FROM changes d LEFT JOIN earlier b ON {}",
                           list.text(), is_doubtful, same_values(keys_, "d", "b")),
               {{"earlier", std::move(before)}, {"changes", std::move(changes)}});
}

Relation GroupState::laid_over(Relation older, Relation newer) const {
  return query(
      format_text("FROM newer UNION ALL FROM older ANTI JOIN newer ON {}", same_values(keys_, "older", "newer")),
      {{"older", std::move(older)}, {"newer", std::move(newer)}});
}

Relation GroupState::among(Relation groups, Relation chosen) const {
  return query(format_text("FROM input SEMI JOIN chosen ON {}", same_values(keys_, "input", "chosen")),
               {{"input", std::move(groups)}, {"chosen", std::move(chosen)}});
}

// Without keys there is always one group.
Relation GroupState::living(Relation groups) const {
  return keys_.empty() ? groups : query("FROM input WHERE size > 0", {{"input", std::move(groups)}});
}

Relation GroupState::finished(Relation groups) const {
  SelectList list(grouping_);
  list.for_each_measure([&](const Measure& measure) {
    if (measure.kind != kAverage) return list.add(measure.kind == kCount ? "n# AS c#" : "v# AS c#");
    if (is_float_sum(measure)) return list.add("v# / n# AS c#");
    const bool is_small = measure.argument.InternalType() == duckdb::PhysicalType::INT16;
    list.add(format_text("{}{}(v#, n#) AS c#", kAverageFunction, is_small ? "_of_small" : ""));
  });
  list.add("size");
  return query(format_text("SELECT {} FROM input", list.text()), {{"input", std::move(groups)}});
}

void GroupState::compute(const Relation& input) { base_ = HeldRows(runner_, totals(input)).relation(); }

void GroupState::update(const Files& stored, const Relation& input, const Relation& changes) {
  files_ = stored;
  base_ = store_.read(stored.base, totals(input));
  if (stored.recent.id != 0) recent_ = store_.read(stored.recent, totals(input));
  if (!changes) return;
  const HeldRows net(runner_, net_totals(changes));
  touched_ = net.count();
  if (touched_ == 0) return;

  const Relation touched = net.relation();
  const Relation in_base = among(base_, touched);
  const Relation before =
      HeldRows(runner_, living(recent_ ? laid_over(in_base, among(recent_, touched)) : in_base)).relation();
  const Relation estimates = HeldRows(runner_, merged(before, touched)).relation();
  Relation after = query("SELECT * EXCLUDE is_doubtful FROM input", {{"input", estimates}});
  if (const HeldRows doubtful(runner_, query("FROM input WHERE is_doubtful", {{"input", estimates}}));
      doubtful.count() > 0)
    after = laid_over(after, HeldRows(runner_, totals(among(input, doubtful.relation()))).relation());

  recent_ = recent_ ? laid_over(recent_, after) : after;
  changes_ = query("SELECT *, 1 AS w FROM later UNION ALL SELECT *, -1 FROM earlier",
                   {{"later", finished(living(after))}, {"earlier", finished(before)}});
}

GroupState::Files GroupState::save() {
  if (files_.base.id != 0 && touched_ == 0) return files_;
  const int64_t rows = files_.base.rows;
  if (rows < kFewGroups || (files_.recent.rows + touched_) * kBaseRowsPerRecentRow > rows)
    return {.base = store_.write(current())};
  return {.base = files_.base, .recent = store_.write(recent_)};
}

}  // namespace lakelet::engine::views
