#pragma once

#include <vector>

#include "lakelet/lakelet.h"

namespace lakelet::engine {

// The rows of a query, behind a face that needs none of DuckDB's headers. See lakelet::Result.
class Rows {
 public:
  virtual ~Rows() = default;

  virtual const std::vector<Column>& columns() const = 0;
  virtual bool next(TextStyle style, TextBatch& batch) = 0;
  virtual bool next(ArrowArray* batch) = 0;
  virtual void export_schema(ArrowSchema* schema) = 0;
  virtual void keep() = 0;
  virtual void export_to(ArrowArrayStream* stream) = 0;
};

}  // namespace lakelet::engine
