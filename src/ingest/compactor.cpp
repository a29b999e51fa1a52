#include "ingest/compactor.h"

#include <utility>

namespace lakelet::ingest {
namespace {

using namespace std::chrono_literals;
using engine::CompactionParts;
using engine::PartialCompaction;

constexpr auto kMoment = 10ms;
// The writer may itself be waiting for the plan to end. Out of turn, the table's conflict checks still hold.
constexpr auto kLongestWaitForTurn = 3s;

}  // namespace

Compactor::Compactor(const Lake& lake, Session& writer, std::string table, bool may_run_beside)
    : lake_(lake), writer_(writer), table_(std::move(table)), may_run_beside_(may_run_beside) {
  writer_.execute("SET auto_compact = false");
}

Compactor::~Compactor() {
  end_transaction(false);
  // An interrupt that comes before a statement is forgotten.
  while (!is_idle()) beside_->interrupt();
}

void Compactor::resume() {
  if (std::exchange(has_resumed_, true) || worker_) return;
  std::vector<std::string> warnings;  // the transaction that follows meets the same fault
  // Not beside the writer: if that tired of waiting for the plan, each attempt's end would interrupt it again.
  run_plans(writer_, PartialCompaction(writer_.connection(), table_, warnings).pending_plans());
}

void Compactor::begin_transaction() {
  std::unique_lock lock(mutex_);
  turn_.wait(lock, [&] { return !wants_turn_; });
  is_writing_ = true;
}

void Compactor::end_transaction(bool calls_for_round) {
  is_round_due_ = is_round_due_ || calls_for_round;
  const std::scoped_lock lock(mutex_);
  is_writing_ = false;
  turn_.notify_all();
}

bool Compactor::step() {
  if (writer_.in_transaction()) return false;
  if (std::exchange(is_round_due_, false)) start_round();
  if (steps_.empty()) return false;
  std::vector<std::string> warnings;
  PartialCompaction(writer_.connection(), table_, warnings).run_step(steps_.front());
  steps_.pop_front();
  note(warnings);
  return true;
}

void Compactor::start_round() {
  std::vector<std::string> warnings;
  const bool may_schedule = !worker_ || worker_->is_idle();
  CompactionParts parts = PartialCompaction(writer_.connection(), table_, warnings).plan(may_schedule);
  note(warnings);
  steps_.assign(parts.steps.begin(), parts.steps.end());
  start_plans(std::move(parts.plans));
}

void Compactor::start_plans(std::vector<CompactionParts::Plan> plans) {
  if (plans.empty()) return;
  if (!may_run_beside_) return run_plans(writer_, plans);
  if (!worker_) {
    beside_.emplace(lake_.connect());
    worker_ = std::make_unique<Worker>();
  }
  worker_->start([this, plans = std::move(plans)] { run_plans(*beside_, plans); });
}

void Compactor::run_plans(Session& session, const std::vector<CompactionParts::Plan>& plans) {
  for (const CompactionParts::Plan& plan : plans) {
    std::vector<std::string> warnings;
    PartialCompaction(session.connection(), table_, warnings).run_plan(plan, [this] { take_turn(); });
    note(warnings);
    const std::scoped_lock lock(mutex_);
    wants_turn_ = false;
    turn_.notify_all();
  }
}

void Compactor::take_turn() {
  std::unique_lock lock(mutex_);
  wants_turn_ = true;
  turn_.wait_for(lock, kLongestWaitForTurn, [&] { return !is_writing_; });
}

bool Compactor::is_idle() { return !worker_ || worker_->is_idle(kMoment); }

void Compactor::note(const std::vector<std::string>& warnings) {
  const std::scoped_lock lock(mutex_);
  warnings_.insert(warnings_.end(), warnings.begin(), warnings.end());
}

std::vector<std::string> Compactor::take_warnings() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(warnings_, {});
}

}  // namespace lakelet::ingest
