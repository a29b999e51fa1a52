#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"
#include "lakelet/distributed.h"

// What lakelet/distributed.h sees of the engine, and where it is described. It needs none of DuckDB's headers.
namespace lakelet::engine::distributed {

using lakelet::distributed::AsOf;
using lakelet::distributed::Task;
using lakelet::distributed::TaskSizes;
using WantedRows = lakelet::distributed::ScanRequest;

class ScanPlanner {
 public:
  virtual ~ScanPlanner() = default;

  virtual int64_t version() const = 0;
  virtual std::vector<Task> plan(const WantedRows& wanted, const TaskSizes& sizes) = 0;
  virtual Task empty_task(const WantedRows& wanted) = 0;
};

class Driver {
 public:
  virtual ~Driver() = default;

  virtual const std::string& description() const = 0;
  virtual bool is_repeat() const = 0;
  virtual void add(std::string_view report) = 0;
  virtual std::vector<Task> tasks() = 0;
  virtual Effect commit() = 0;
};

// The connection outlives what these return. A driver's is inside BEGIN.
std::unique_ptr<ScanPlanner> pin_scan(Connection& connection, std::string_view table, const AsOf& as_of);
// `opened` is the effect of the transaction's one statement, which wrote no rows to the table.
std::unique_ptr<Driver> drive_write(Connection& connection, std::string_view table, const Effect& opened,
                                    const WriteOptions& options, const TaskSizes& sizes);
std::unique_ptr<Driver> drive_optimize(Connection& connection, std::string_view statement, const TaskSizes& sizes);

Result read_task(Connection& connection, std::string_view task);
// The rows are those of a temporary view.
std::string write_part(Connection& connection, std::string_view job, int64_t number, const std::string& view);
std::string run_task(Connection& connection, std::string_view task);

// The same schema, and no rows.
ArrowSource without_rows(ArrowSource source);

}  // namespace lakelet::engine::distributed
