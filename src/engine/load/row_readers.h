#pragma once

#include <atomic>
#include <memory>

#include "engine/load/plan.h"
#include "engine/load/rejects.h"

namespace lakelet::engine::load {

// What the threads that read one group share.
struct GroupScan {
  duckdb::ClientContext& context;
  const Settings& settings;
  const Plan& plan;
  const Group& group;
  Rejects& rejects;
  Notes& notes;
  std::atomic<bool>& has_wrong_guess;  // set before the error that ends the scan

  duckdb::vector<duckdb::LogicalType> types() const;
};

// One file, open for the threads that read it.
class OpenInput {
 public:
  // One thread's share of the rows.
  class Reader {
   public:
    virtual ~Reader() = default;

    // Gives at least one row, in the group's columns, or false when the file has none left. The rows are valid until
    // the next call.
    virtual bool next(duckdb::DataChunk& rows) = 0;
  };

  virtual ~OpenInput() = default;

  // Thread-safe. It outlives its readers.
  virtual std::unique_ptr<Reader> reader() = 0;
  // From 0 to 1.
  virtual double progress() const = 0;
};

std::unique_ptr<OpenInput> open_input(const GroupScan& scan, const Input& input);

}  // namespace lakelet::engine::load
