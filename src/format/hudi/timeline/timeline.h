#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/hudi/metadata/table_config.h"
#include "format/hudi/table_folder.h"
#include "model/environment.h"

// An instant's time is its digits, yyyyMMddHHmmssSSS or in old tables yyyyMMddHHmmss. Times compare as text.
namespace lakelet::hudi {

enum class Action : uint8_t {
  kCommit,
  kDeltaCommit,
  kReplaceCommit,
  kCompaction,     // completes as kCommit
  kLogCompaction,  // completes as kDeltaCommit
  kClustering,     // completes as kReplaceCommit
  kClean,
  kRollback,
  kSavepoint,  // has the time of the commit that it keeps
  kRestore,
  kIndexing,
};

enum class State : uint8_t { kRequested, kInflight, kCompleted };

std::string_view name_of(Action action);

// One action, in the furthest state that it has reached.
struct Instant {
  std::string time{};
  Action action = Action::kCommit;
  State state = State::kRequested;
  std::string completion_time{};  // empty while it is pending, and before table version 8
  std::string path{};             // of the file for `state`
  std::string etag{};
  std::string plan_path{};  // of the file for kRequested, if there is one

  bool is_completed() const { return state == State::kCompleted; }
  bool writes_data() const { return action <= Action::kClustering; }
  // Compares as text. Where the table records no completion times, it is the order of the requests.
  std::string order_of_completion() const { return (completion_time.empty() ? time : completion_time) + '_' + time; }
  bool operator==(const Instant&) const = default;
};

// The active timeline, as one listing found it. Immutable.
class Timeline {
 public:
  explicit Timeline(std::vector<Instant> instants);

  // Oldest first, by the time at which they were requested.
  const std::vector<Instant>& instants() const { return instants_; }
  // The completed instants that write data, in the same order.
  std::vector<const Instant*> commits() const;
  // The instant of that time that writes data, in any state, or nullptr.
  const Instant* find_write(std::string_view time) const;
  bool has_savepoint(std::string_view time) const;

  // Whether what the instant wrote counts: it is completed, or has been archived.
  bool is_committed(std::string_view time) const;

  bool operator==(const Timeline&) const = default;

 private:
  std::vector<Instant> instants_;
  std::string archived_before_;
};

// The instants whose writes one snapshot holds.
struct VisibleInstants {
  const Timeline& timeline;
  std::string_view newest;
  std::string_view completed_before{};  // if set, an Instant::order_of_completion()

  bool contains(std::string_view time) const;
};

Timeline list_timeline(const TableFolder& folder, const TableConfig& config);

// The commits that `to` has and `from` lacks, in the order of their completion. nullopt if that cannot be told, or if
// `from` has one that was undone since.
std::optional<std::vector<const Instant*>> commits_between(const VisibleInstants& from, const VisibleInstants& to);

bool is_instant_time(std::string_view text);
// To the millisecond, rounded down.
std::string to_instant_time(Timestamp time, const TableConfig& config);
// nullopt for digits that are no time.
std::optional<Timestamp> to_timestamp(std::string_view time, const TableConfig& config);

}  // namespace lakelet::hudi
