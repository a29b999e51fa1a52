// The linker takes these definitions in place of the product's, which therefore needs no hooks. Their qualified names
// make a changed signature an error.
#include "simulation/seams.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <typeinfo>

#include "format/hudi/write/renewal.h"
#include "model/parallel.h"
#include "simulation/bucket.h"
#include "simulation/faults.h"
#include "simulation/kernel.h"
#include "storage/local/local_store.h"
#include "storage/s3_module.h"
#include "table/conflicts.h"

namespace lakelet::simulation {
namespace {

int64_t opened_stores = 0;

class ProcessEnvironment final : public Environment {
 public:
  Timestamp now() override { return simulation::now() + (current_process() ? current_process()->skew : Duration()); }
  uint64_t random() override { return draw(); }

  // A sleep may last longer than it was asked to. That keeps the wait for a stalled holder of a lock to few steps.
  void sleep(Duration duration) override {
    const int64_t excess = std::clamp<int64_t>(++current_process()->sleeps - 20, 0, 40);
    wait(duration + std::chrono::milliseconds(excess * excess));
  }
};

}  // namespace

Session open_simulated_lake(bool is_on_disk) {
  Options options{.lake = is_on_disk ? "/simulated/lake" : "s3://simulated/lake", .threads = 1};
  options.storage_options["LAKELET_CACHE_DIR"] = "";
  const int64_t before = opened_stores;
  Session session = Lake(options).connect();
  if (opened_stores == before) std::abort();  // A statement would reach the real disk.
  return session;
}

// cmake/tests.cmake has the linker wrap open_local_store and ConflictCheck::check, whose originals are still needed.
decltype(open_local_store) real_local_store asm("__real_" LOCAL_STORE_SYMBOL);
std::shared_ptr<ObjectStore> simulated_local_store(
    std::shared_ptr<Environment> environment, std::shared_ptr<SystemCalls> calls) asm("__wrap_" LOCAL_STORE_SYMBOL);

std::shared_ptr<ObjectStore> simulated_local_store(std::shared_ptr<Environment> environment,
                                                   std::shared_ptr<SystemCalls> calls) {
  ++opened_stores;
  calls = open_kernel();
  return real_local_store(std::move(environment), std::move(calls));
}

void real_check(ConflictCheck& self, const std::vector<CommittedChange>& winners,
                Duration age) asm("__real_" CONFLICT_CHECK_SYMBOL);
void planted_check(ConflictCheck& self, const std::vector<CommittedChange>& winners,
                   Duration age) asm("__wrap_" CONFLICT_CHECK_SYMBOL);

void planted_check(ConflictCheck& self, const std::vector<CommittedChange>& winners, Duration age) {
  if (plant == Plant::kNoConflictCheck) return;
  if (plant != Plant::kNoVacuumCheck) return real_check(self, winners, age);
  std::vector<CommittedChange> seen = winners;
  for (CommittedChange& winner : seen) winner.vacuum_retention.reset();
  real_check(self, seen, age);
}

}  // namespace lakelet::simulation

std::shared_ptr<lakelet::Environment> lakelet::system_environment() {
  return std::make_shared<simulation::ProcessEnvironment>();
}

std::shared_ptr<lakelet::ObjectStore> lakelet::open_s3_store(const std::shared_ptr<Environment>& /*environment*/,
                                                             const std::map<std::string, std::string>& /*options*/) {
  return simulation::open_bucket();
}

void lakelet::for_each_in_parallel(size_t count, size_t /*threads*/, const std::function<void(size_t)>& work) {
  for (size_t index = 0; index < count; ++index) work(index);
}

// libstdc++ starts every thread here. In a simulated process, the work of std::async is done at once by its caller, and
// any other thread is refused, as by a system that has none to spare.
void std::thread::_M_start_thread(_State_ptr state, void (* /*dependency*/)()) {
  _State* work = state.release();
  if (lakelet::simulation::current_process() != nullptr) {
    const _State_ptr own(std::exchange(work, nullptr));
    _State& asked = *own;
    if (std::string_view(typeid(asked).name()).find("_Async_state") == std::string_view::npos)
      throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
    asked._M_run();
  }
  // Even with its work done, there must be a thread to join.
  const auto run = [](void* argument) -> void* {
    if (const _State_ptr own{static_cast<_State*>(argument)}) own->_M_run();
    return nullptr;
  };
  if (pthread_create(&_M_id._M_thread, nullptr, run, work) != 0) std::abort();
}

// As if every renewal of a heartbeat or a lease failed.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is the product's
std::shared_ptr<void> lakelet::hudi::renew_every(std::chrono::seconds /*interval*/, std::function<void()> /*renew*/) {
  return nullptr;
}
