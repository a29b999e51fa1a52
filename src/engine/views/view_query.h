#pragma once

#include <set>
#include <vector>

#include "engine/views/definition.h"
#include "engine/views/held_rows.h"

namespace lakelet::engine::views {

// One version of a table that the query reads, however often.
struct Source {
  std::shared_ptr<Transaction> table{};
  std::set<size_t> columns{};  // that it uses
};

struct Measure {
  enum class Kind : uint8_t { kCount, kSum, kAverage, kMinimum, kMaximum };

  Kind kind = Kind::kCount;
  duckdb::LogicalType argument{};
};

// A GROUP BY. Its input has the columns c0, c1 and so on: the keys, and then each measure's argument. So has its
// output, with the measures' values.
struct Grouping {
  size_t key_count = 0;
  std::vector<Measure> measures{};
};

// What the query is made of, in terms of what can change.
struct QueryShape {
  Names names{};
  duckdb::vector<duckdb::LogicalType> types{};
  std::vector<Source> sources{};
  std::vector<Grouping> groupings{};  // each after those that it reads
  std::string obstacle{};             // what keeps it from being refreshed by changes, as in "it has DISTINCT"
  bool is_determined = true;          // by the sources alone
  bool has_text = false;              // in any expression, where it is determined
  std::string fingerprint{};          // differs if the query has come to mean something else
};

// What stands for the tables and groupings of a query, by their numbers.
struct Inputs {
  std::vector<Relation> groups{};
  // Empty where nothing changed. A source's has the columns c<position> of its table that the query uses.
  std::vector<Relation> source_changes{};
  std::vector<Relation> group_changes{};
};

// A view's query. Between its tables, its groupings and its result it only filters, projects, joins and concatenates,
// unless the shape has an obstacle. A part is the input of one grouping, or for nullopt the result.
class ViewQuery {
 public:
  using Part = std::optional<size_t>;

  ViewQuery(QueryRunner& runner, const TableName& view, const Definition& definition);

  const QueryShape& shape() const { return shape_; }
  // As it is written. Its columns are c0, c1 and so on, like those of the parts.
  Relation whole() const;
  Relation rows(Part part, Inputs inputs) const;
  // With weights, which need not have cancelled out. Empty if no input changed.
  Relation changes(Part part, const Inputs& inputs) const;

 private:
  duckdb::BoundStatement bind(duckdb::Binder& parent) const;

  QueryRunner& runner_;
  std::shared_ptr<duckdb::SelectStatement> query_;
  std::string catalog_;
  std::string space_;
  QueryShape shape_;
};

}  // namespace lakelet::engine::views
