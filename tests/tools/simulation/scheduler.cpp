#include "simulation/scheduler.h"

#include <semaphore.h>

#include <algorithm>
#include <list>
#include <random>
#include <thread>

namespace lakelet::simulation {
namespace {

// std::binary_semaphore spins before it sleeps, which is wasted where only one thread may run.
class Turn {
 public:
  Turn() { sem_init(&semaphore_, 0, 0); }

  void give() { sem_post(&semaphore_); }
  void await() {
    while (sem_wait(&semaphore_) != 0) continue;
  }

 private:
  sem_t semaphore_{};
};

struct Runner {
  Process* process = nullptr;
  Timestamp wakes{};
  Turn turn{};
  std::thread thread{};
};

std::mt19937_64 generator;
Timestamp clock = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1};
std::list<Runner> runners;  // the dead ones' threads wait on theirs for ever
std::vector<Runner*> running;
Turn all_ended;
thread_local Runner* current = nullptr;

Runner* next_to_wake() {
  if (running.empty()) return nullptr;
  Runner* next = *std::ranges::min_element(running, {}, &Runner::wakes);
  clock = std::max(clock, next->wakes);
  return next;
}

void hand_over() {
  Runner* next = next_to_wake();
  (next != nullptr ? next->turn : all_ended).give();
}

}  // namespace

void seed_randomness(uint64_t seed) { generator.seed(seed); }

uint64_t draw() { return generator(); }

int64_t below(int64_t limit) { return static_cast<int64_t>(draw() % static_cast<uint64_t>(limit)); }

bool chance(double probability) { return static_cast<double>(draw() >> 11) * 0x1p-53 < probability; }

Timestamp now() { return clock; }

void pass_time(Duration duration) { clock += duration; }

void run_together(const std::vector<Task>& tasks) {
  for (const Task& task : tasks) {
    Runner* runner = &runners.emplace_back();
    runner->process = task.process;
    runner->wakes = clock;
    running.push_back(runner);
    runner->thread = std::thread([runner, &task] {
      current = runner;
      runner->turn.await();
      task.work();
      std::erase(running, runner);
      hand_over();
    });
  }
  const std::vector<Runner*> started = running;
  hand_over();
  all_ended.await();
  for (Runner* runner : started) runner->process->is_dead ? runner->thread.detach() : runner->thread.join();
}

Process* current_process() { return current != nullptr ? current->process : nullptr; }

void wait(Duration duration) {
  current->wakes = clock + std::max(duration, Duration(1));
  Runner* next = next_to_wake();
  if (next == current) return;
  next->turn.give();
  current->turn.await();
}

void die(bool takes_others) {
  std::erase_if(running, [&](Runner* runner) { return runner->process->is_dead = takes_others || runner == current; });
  hand_over();
  while (true) current->turn.await();
}

}  // namespace lakelet::simulation
