#include "simulation/report.h"

#include <unistd.h>
#include <xxhash.h>

#include <cstdio>

#include "model/format_text.h"
#include "simulation/scheduler.h"

namespace lakelet::simulation {
namespace {

std::string seed_title;
std::string notes;
Tally* shared_tally = nullptr;
bool is_tracing = false;
Timestamp start;

void add_to_digest(std::string_view text) {
  tally().digest = XXH3_64bits_withSeed(text.data(), text.size(), tally().digest + (now() - start).count());
}

std::string line_of(std::string_view text) {
  const Process* process = current_process();
  return format_text("{:14.6f} {:<10} {}\n", std::chrono::duration<double>(now() - start).count(),
                     process != nullptr ? process->name : "", text);
}

}  // namespace

void start_report(std::string title, Tally& tally, bool traces) {
  seed_title = std::move(title);
  shared_tally = &tally;
  is_tracing = traces;
  start = now();
}

Tally& tally() { return *shared_tally; }

void note_step(std::string_view call, std::string_view path) {
  ++tally().steps;
  add_to_digest(call);
  add_to_digest(path);
  if (is_tracing) std::fputs(line_of(format_text("    {} {}", call, path)).c_str(), stdout);
}

void note(std::string_view text) {
  add_to_digest(text);
  if (is_tracing) {
    std::fputs(line_of(text).c_str(), stdout);
  } else {
    notes += line_of(text);
  }
}

void fail_seed(std::string_view reason) {
  std::fputs(format_text("{}FAILED {}: {}\n", notes, seed_title, reason).c_str(), stdout);
  std::fflush(stdout);
  _exit(1);
}

}  // namespace lakelet::simulation
