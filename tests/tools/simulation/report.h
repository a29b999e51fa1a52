#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What one seed did, and what went wrong.
namespace lakelet::simulation {

struct Tally {
  int64_t statements = 0;
  int64_t commits = 0;
  int64_t conflicts = 0;
  int64_t unknown_outcomes = 0;
  int64_t faults = 0;
  int64_t crashes = 0;
  int64_t power_cuts = 0;
  int64_t steps = 0;
  uint64_t digest = 0;  // of every step and answer, in their order
};

// `tally` is shared with the parent program. With `traces`, each step is printed as it happens.
void start_report(std::string title, Tally& tally, bool traces);
Tally& tally();

// A request or a system call.
void note_step(std::string_view call, std::string_view path);
// A statement, an answer or a fault. A failure prints these.
void note(std::string_view text);

[[noreturn]] void fail_seed(std::string_view reason);

}  // namespace lakelet::simulation
