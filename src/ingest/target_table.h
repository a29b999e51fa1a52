#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/staging.h"
#include "ingest/compactor.h"
#include "ingest/net_changes.h"
#include "ingest/pipeline_options.h"
#include "ingest/statements.h"
#include "ingest/steps.h"
#include "ingest/stored_position.h"
#include "lakelet/lakelet.h"

namespace lakelet::ingest {

// One table that a pipeline writes, through a session of its own. The first write opens a transaction, which lasts
// until commit(). It throws kConflict if another copy of the pipeline has written meanwhile. One thread at a time uses
// it.
class TargetTable {
 public:
  // `name` is as SQL spells it, and `source_table` the source's for it. `options` outlive this. One that
  // starts anew is taken to have no position, and its first commit replaces the rows.
  TargetTable(const Lake& lake, std::string name, std::string source_table, std::string identity,
              const PipelineOptions& options, bool starts_anew);

  const std::string& name() const { return name_; }
  // nullptr if there is no table.
  const TableMetadata* metadata() const { return state_.metadata.get(); }
  const StoredPosition& stored() const { return stored_; }
  bool is_remote() const { return state_.is_remote; }

  // Throws if the table was restored, or another copy of the pipeline has written it.
  void check();

  // The rows that follow, up to the commit, replace the table's.
  void begin_copy();
  void write(const Steps& steps);
  // Both give the new version. After a copy, `position` replaces the stored one; otherwise its parts only raise it.
  std::optional<int64_t> commit(const Position& position, std::optional<int64_t> period);
  std::optional<int64_t> load(const Load& load, const Position& position, int64_t& rows);
  // From a change at the source, in microseconds from 1970, until the last commit could be read.
  std::optional<int64_t> lag_since(std::optional<int64_t> change);
  // Of what follows the commits, such as compaction.
  std::vector<std::string> take_warnings();
  Compactor& compactor() { return compactor_; }
  // Gives the tag of the table's period to its newest version.
  void tag();

  void roll_back() noexcept;
  // Thread-safe.
  void interrupt() { session_.interrupt(); }

 private:
  void refresh() { state_ = engine::state_of(session_.connection(), name_); }
  void begin();
  void check_state();
  std::optional<int64_t> commit(StoredPosition next);
  StoredPosition advanced(const Position& position) const;
  void adopt(const Layout& layout);
  void create(const Layout& layout);
  void empty(int64_t micros);
  void apply(const Step& step);
  void apply(const Changes& changes, bool has_one_change_a_key);
  Changes changes_of(const Layout& layout, const NetChanges& net) const;
  std::optional<int64_t> load_staged(const Load& load, const Position& position, int64_t& rows);
  void apply_staged(const Layout& layout, const std::string& condition);
  LoadTarget load_target() const;

  Session session_;
  std::string name_;
  std::string source_table_;
  std::string identity_;
  const PipelineOptions& options_;
  bool starts_anew_;
  engine::TableState state_;
  StoredPosition in_table_;
  StoredPosition stored_;  // as that, unless the pipeline starts anew
  std::optional<Version> checked_version_;
  bool is_tagged_ = false;
  std::vector<std::string> warnings_;
  Compactor compactor_;

  // Of the open transaction.
  bool is_copy_ = false;
  bool must_empty_ = false;
  std::vector<std::string> copied_key_;  // under --scd2, once a temporary table holds the copy's keys
};

}  // namespace lakelet::ingest
