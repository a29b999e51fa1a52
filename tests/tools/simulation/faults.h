#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "simulation/scheduler.h"

// Decides what befalls each step: a request to the bucket, or a system call on the disk.
namespace lakelet::simulation {

// A bug that the simulation must catch.
enum class Plant : uint8_t {
  kNone,
  kNoConflictCheck,
  kNoVacuumCheck,  // writers overlook that a VACUUM has started
  kNoFileSync,
  kNoFolderSync,
  kOverwritingPut,  // the bucket ignores If-None-Match
  kLostReplyAsLoss  // a put whose reply was lost is taken for rejected
};

inline Plant plant = Plant::kNone;

// The chances are those of one step. The default is calm.
struct Weather {
  Duration latency{1};
  double error = 0;
  double lost_reply = 0;
  double outage = 0;  // throttling, or a full disk: for a while, everybody's steps fail
  double stall = 0;
  double crash = 0;
  double power_cut = 0;
  // Hudi's lease on a bucket fences nothing, so a step below .hoodie/ must not take over 15 seconds.
  bool spares_lease = false;
  // Counts down with each chance to crash. At 0 the machine stops: with a power cut, where it has a disk.
  int64_t steps_to_stop = -1;
  // What the machine does when the current process, or with `true` its power, is gone.
  std::function<void(bool)> on_crash{};
};

inline Weather weather;

enum class Mishap : uint8_t { kNone, kError, kOutage, kLostReply };

enum class Access : uint8_t {
  kReads,
  kWrites,
  kWritesRemotely,  // it can take effect and still fail
};

// Waits for the step's turn, and may never return.
Mishap begin_step(std::string_view call, std::string_view path, Access access);
// After a write has taken effect, and before its process knows.
void end_write();

}  // namespace lakelet::simulation
