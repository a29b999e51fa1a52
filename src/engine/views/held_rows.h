#pragma once

#include <functional>
#include <map>
#include <memory>

#include "engine/query_runner.h"
#include "engine/write/spool.h"

// The steps of a refresh are small queries over named relations. Their text holds only names that Lakelet made up.
namespace lakelet::engine::views {

// Makes a fresh reference to some rows while a query is being bound.
using Relation = std::function<ast::Table(duckdb::Binder&)>;
using Relations = std::map<std::string, Relation>;
using Names = duckdb::vector<std::string>;

// How often a row counts in a difference: negative if it left.
inline constexpr const char* kWeight = "w";

// c0, c1 and so on, or with another prefix.
Names numbered(size_t count, std::string_view prefix = "c");
Names with_weight(Names columns);
// Whether the rows that go by `left` and `right` agree in the columns, NULLs included.
std::string same_values(const Names& columns, std::string_view left, std::string_view right);

// `text` is a query whose tables are among `inputs`.
Relation query(std::string text, Relations inputs);
// One row for each distinct value of `columns` whose weights do not cancel out.
Relation net_rows(const Names& columns, Relation rows);

// The rows of a relation, kept for later queries. They go to disk when memory is short.
class HeldRows {
 public:
  HeldRows(QueryRunner& runner, const Relation& rows);

  int64_t count() const { return static_cast<int64_t>(rows_->rows().Count()); }
  // It keeps the rows alive, and must outlive the queries that read it.
  Relation relation() const;

 private:
  std::shared_ptr<Spool> rows_;
  Names names_;
};

}  // namespace lakelet::engine::views
