#pragma once

#include <duckdb/main/extension/extension_loader.hpp>

#include "engine/views/state_files.h"
#include "engine/views/view_query.h"

namespace lakelet::engine::views {

void register_average_function(duckdb::ExtensionLoader& loader);

// The groups of one GROUP BY, each with what its measures can be kept current from: counts, sums and extremes.
class GroupState {
 public:
  // A second file holds the groups that changed since the first was written, so that a refresh need not write them all.
  struct Files {
    StateFiles::File base{};
    StateFiles::File recent{};
  };

  GroupState(QueryRunner& runner, Grouping grouping, StateFiles& store);

  // Either of these. `input` is the grouping's, as it is now; `changes` is empty if that has not changed.
  void compute(const Relation& input);
  void update(const Files& stored, const Relation& input, const Relation& changes);

  // The grouping's output.
  Relation rows() const { return finished(current()); }
  // Empty if no group was touched.
  const Relation& changes() const { return changes_; }
  Files save();

 private:
  Relation totals(Relation input) const;
  Relation net_totals(Relation changes) const;
  Relation merged(Relation before, Relation changes) const;
  Relation laid_over(Relation older, Relation newer) const;
  Relation among(Relation groups, Relation chosen) const;
  Relation living(Relation groups) const;
  Relation current() const { return living(recent_ ? laid_over(base_, recent_) : base_); }
  Relation finished(Relation groups) const;

  QueryRunner& runner_;
  Grouping grouping_;
  StateFiles& store_;
  Names keys_;
  Files files_;
  Relation base_;
  Relation recent_;  // may be empty; a group that has been emptied stays in it
  int64_t touched_ = 0;
  Relation changes_;
};

}  // namespace lakelet::engine::views
