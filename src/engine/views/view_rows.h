#pragma once

#include "engine/views/view_query.h"
#include "engine/write/table_write.h"

namespace lakelet::engine::views {

// The rows of a view's table. A relation has the query's columns as c0, c1 and so on.
class ViewRows {
 public:
  // What a difference does to the stored rows.
  struct Edits {
    HeldRows deleted;  // by their addresses
    HeldRows inserted;
  };

  ViewRows(QueryRunner& runner, std::shared_ptr<Transaction> view, const QueryShape& shape)
      : runner_(runner), view_(std::move(view)), shape_(shape) {}

  // It adds and widens columns where the query has come to need that.
  RowCounts replace(const Relation& rows);
  // Throws kNotFound if the table lacks a row that is to leave. It writes nothing.
  Edits plan(const Relation& changes) const;
  RowCounts apply(const Edits& edits);

 private:
  RowCounts insert(TableWrite& write, const Relation& rows);

  QueryRunner& runner_;
  std::shared_ptr<Transaction> view_;
  const QueryShape& shape_;
};

}  // namespace lakelet::engine::views
