#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ingest/replication/followed_table.h"
#include "ingest/replication/selection.h"
#include "ingest/source.h"

namespace lakelet::ingest {

// What PostgreSQL and MySQL share. Each table is copied at a snapshot whose place in the log is known, and then gets
// the log from there. Neither log tells what an ALTER did to existing rows, so the catalog is watched too, and a table
// whose rows may have changed without a trace is copied again.
class DatabaseSource : public Source {
 public:
  std::string identity() const final;
  bool has_several_tables() const final { return !selection_.is_one_table(); }
  void run(Sink& sink) final;
  void inspect(Sink& sink) final;

 protected:
  using Clock = std::chrono::steady_clock;

  static constexpr const char* kLog = "log";

  DatabaseSource(std::string scheme, SourceOptions options, Selection selection);

  virtual void connect() = 0;
  // Checks the settings and rights that following the log needs. It changes nothing.
  virtual void check_log() = 0;
  // Tells this log from any other, in which stored positions would mean nothing.
  virtual int64_t origin() const = 0;
  // Throws why a table's position is of another origin.
  [[noreturn]] virtual void fail_as_lost(const FollowedTable& table) = 0;
  // The selected tables as they are now.
  virtual SourceTables describe() = 0;
  // Makes the log carry these tables, and says whether that changed their description.
  virtual bool subscribe(const SourceTables& /*tables*/) { return false; }
  // Told of each table that has an obstacle.
  virtual void abandon(const SourceTable& /*table*/) {}

  // Opens a snapshot in which the tables cannot be altered, and gives its position. It may leave some tables for later.
  virtual int64_t begin_snapshot(std::vector<FollowedTable*>& tables) = 0;
  virtual void copy_rows(FollowedTable& table) = 0;
  virtual void end_snapshot() = 0;

  // Reads the log from `start`. It returns between transactions: true at the end under `once`, or else false when
  // tables have come, gone or become stale.
  virtual bool follow(int64_t start) = 0;
  virtual Backlog backlog(int64_t position) = 0;

  const SourceOptions& options() const { return options_; }
  const Selection& selection() const { return selection_; }
  Sink& sink() const { return *sink_; }
  // For a connection to call while it waits.
  std::function<void()> while_waiting();
  // By their names in the lake. Only run() adds and removes them.
  std::map<std::string, FollowedTable>& followed() { return followed_; }

  // Ends a transaction, or passes log that held none.
  void pass(int64_t position);
  int64_t passed() const { return passed_; }
  // Compares the tables with the catalog, declares added columns and marks the stale. It may be called between rows.
  void review();
  // Call it between transactions. It reports the backlog and reviews when those are due, and says if follow() must end.
  bool must_pause();

 private:
  SourceTables usable_tables();
  void match_tables();
  void review(FollowedTable& followed, const std::shared_ptr<SourceTable>& table);
  bool copy_stale_tables();

  std::string scheme_;
  SourceOptions options_;
  Selection selection_;
  Sink* sink_ = nullptr;
  std::map<std::string, FollowedTable> followed_;
  std::set<std::string> left_out_;
  std::set<std::string> gone_;
  bool has_started_ = false;
  bool is_unsettled_ = false;
  int64_t passed_ = 0;
  Clock::time_point next_review_{};
  Clock::time_point next_report_{};
};

}  // namespace lakelet::ingest
