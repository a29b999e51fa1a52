#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/upkeep/auto_compaction.h"
#include "ingest/worker.h"

namespace lakelet::ingest {

// The compaction that a pipeline's commits to one table call for, arranged so that they wait little for it. What can
// run beside a writer does so on a thread of its own. The rest would lose to the writer, and so runs between its
// transactions, a step at a time. Only the writer's thread uses it.
class Compactor {
 public:
  // `writer` outlives it, and leaves its compaction to it.
  Compactor(const Lake& lake, Session& writer, std::string table, bool may_run_beside);
  ~Compactor();

  // A plan that a crash left pending would refuse some of the writer's changes for good.
  void resume();
  void begin_transaction();
  void end_transaction(bool calls_for_round);

  // Between transactions. False if there was nothing to do.
  bool step();
  // Waits a moment for what runs beside the writer.
  bool is_idle();
  std::vector<std::string> take_warnings();

 private:
  void start_round();
  void start_plans(std::vector<engine::CompactionParts::Plan> plans);
  void run_plans(Session& session, const std::vector<engine::CompactionParts::Plan>& plans);
  void take_turn();
  void note(const std::vector<std::string>& warnings);

  Lake lake_;
  Session& writer_;
  std::string table_;
  bool may_run_beside_;
  bool has_resumed_ = false;
  bool is_round_due_ = false;
  std::deque<engine::CompactionParts::Step> steps_;

  // A commit under the writer's open transaction would make it do its work again, so the two take turns.
  std::mutex mutex_;
  std::condition_variable turn_;
  bool is_writing_ = false;
  bool wants_turn_ = false;
  std::vector<std::string> warnings_;

  std::optional<Session> beside_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace lakelet::ingest
