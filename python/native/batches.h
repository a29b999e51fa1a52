#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "arrow_c.h"
#include "bindings.h"

namespace lakelet::python {

// The Arrow batches of a result, for any number of readers and threads. A batch is let go when a reader passes it,
// unless it is the first, which a preview shows, or all were loaded.
class Batches {
 public:
  using Batch = std::shared_ptr<const ArrowArray>;

  Batches(SessionHandle session, Result result);

  const std::vector<Column>& columns() const { return columns_; }
  const std::shared_ptr<const ArrowSchema>& schema() const { return schema_; }

  // Null after the last.
  Batch at(size_t index);
  // Without letting any go.
  Batch peek(size_t index);
  // Returns the number of rows.
  int64_t load_all();
  // See Result::keep().
  void keep();
  void close();

 private:
  Batch find(size_t index, bool passes);
  void read_next();

  SessionHandle session_;
  std::vector<Column> columns_;
  std::shared_ptr<const ArrowSchema> schema_;

  std::mutex mutex_;                // never waited for with the GIL
  std::shared_ptr<Result> result_;  // null after the last batch
  std::vector<Batch> batches_;
  size_t passed_ = 1;
  bool holds_all_ = false;
  bool is_closed_ = false;
};

// These fill the structure with a view that shares the original's memory.
void share(const std::shared_ptr<const ArrowSchema>& schema, ArrowSchema* view);
void share(const std::shared_ptr<const ArrowArray>& array, ArrowArray* view);

}  // namespace lakelet::python
