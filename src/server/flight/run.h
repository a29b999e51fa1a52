#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "server/flight/parameters.h"
#include "server/service.h"

namespace lakelet::server::flight {

// Whether the client of the present call has gone.
using IsGone = std::function<bool()>;

std::shared_ptr<arrow::Schema> schema_of(Result& result);

// A client's statements, from the call that names them to the one that takes their last row. A query starts when its
// rows are asked for, so that it can be cancelled. Anything else runs at once, since its rows may never be.
// Thread-safe.
class Run {
 public:
  Run(Service& service, const Principal& principal, std::vector<BoundStatement> statements);

  // Gives the schema of the rows.
  std::shared_ptr<arrow::Schema> open(const IsGone& is_gone);
  // In place of open(), for a client that wants only the count of changed rows.
  int64_t update(const IsGone& is_gone);
  // nullptr at the end.
  std::shared_ptr<arrow::RecordBatch> next(const IsGone& is_gone);
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  // After open(): whether the statements have run, and their rows only wait to be read.
  bool has_run() const { return has_run_; }

  // Whether this is the first reader.
  bool claim() { return !is_claimed_.exchange(true); }
  // Cancels it. False if a call is working on it, which will end soon.
  bool abandon();

 private:
  // As one of the server's running queries.
  void work(const IsGone& is_gone, const std::function<void()>& step);
  int64_t execute_all();
  void fetch();

  Service& service_;
  std::vector<BoundStatement> statements_;
  std::shared_ptr<arrow::Schema> schema_;
  std::atomic<bool> has_run_ = false;
  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> is_cancelled_ = false;

  std::mutex mutex_;
  Session session_;
  std::mutex caller_mutex_;
  const IsGone* is_gone_ = nullptr;  // during a call
  std::optional<Query> query_;
  std::optional<Result> result_;
  std::shared_ptr<arrow::RecordBatch> unsent_;
  int64_t rows_per_message_ = 0;
  bool has_committed_ = false;
};

}  // namespace lakelet::server::flight
