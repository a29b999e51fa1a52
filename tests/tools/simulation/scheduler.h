#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "model/environment.h"

// Simulated time, randomness and processes. Each process is a thread, and only one runs at a time: the one whose wait
// ends first. A seed runs in a forked program of its own, so this state is global.
namespace lakelet::simulation {

using Duration = std::chrono::microseconds;

void seed_randomness(uint64_t seed);
uint64_t draw();
int64_t below(int64_t limit);
bool chance(double probability);
inline Duration up_to(Duration longest) { return Duration(below(longest.count())); }

Timestamp now();
// While no process runs.
void pass_time(Duration duration);

struct Process {
  std::string name{};
  Duration skew{};     // of its clock
  int64_t sleeps = 0;  // in its current statement
  Timestamp cut_off_until{};
  bool is_dead = false;
};

struct Task {
  Process* process;
  std::function<void()> work;
};

// Returns once each has ended or died.
void run_together(const std::vector<Task>& tasks);

// The caller's process. nullptr outside run_together(), and on a thread that it did not start.
Process* current_process();
// Lets the others run meanwhile.
void wait(Duration duration);
// The caller stops for good, and runs no destructor. With `takes_others`, so does every running process.
[[noreturn]] void die(bool takes_others);

}  // namespace lakelet::simulation
