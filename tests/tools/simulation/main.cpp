// Runs Lakelet under seeded faults. See docs/faults.md.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <stdexcept>

#include "model/format_text.h"
#include "simulation/faults.h"
#include "simulation/report.h"
#include "simulation/scenario.h"
#include "simulation/seams.h"

namespace lakelet::simulation {
namespace {

constexpr const char* kUsage =
    "usage: simulation FIRST[-LAST[/STRIDE]] [--trace] [--keep-going] [--plant BUG] [--every-step | --stop-at STEP]\n";
constexpr size_t kSpareSessions = 8;
constexpr unsigned kMostSeconds = 120;

struct Settings {
  uint64_t first = 0;
  uint64_t last = 0;
  uint64_t stride = 1;
  bool traces = false;
  bool keeps_going = false;
  bool stops_at_every_step = false;
  std::optional<int64_t> stop_step{};
};

Settings parse(const std::vector<std::string>& words) {
  const std::map<std::string, Plant> plants{
      {"no-conflict-check", Plant::kNoConflictCheck}, {"no-vacuum-check", Plant::kNoVacuumCheck},
      {"no-file-sync", Plant::kNoFileSync},           {"no-folder-sync", Plant::kNoFolderSync},
      {"overwriting-put", Plant::kOverwritingPut},    {"lost-reply-as-loss", Plant::kLostReplyAsLoss}};
  const std::string& seeds = words.at(0);
  Settings settings{.first = std::stoull(seeds), .last = std::stoull(seeds.substr(seeds.find('-') + 1))};
  if (const size_t slash = seeds.find('/'); slash != std::string::npos)
    settings.stride = std::max<uint64_t>(std::stoull(seeds.substr(slash + 1)), 1);
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "--trace") {
      settings.traces = true;
    } else if (words[i] == "--keep-going") {
      settings.keeps_going = true;
    } else if (words[i] == "--every-step") {
      settings.stops_at_every_step = true;
    } else if (words[i] == "--stop-at") {
      settings.stop_step = std::stoll(words.at(++i));
    } else if (words[i] == "--plant") {
      plant = plants.at(words.at(++i));
    } else {
      throw std::invalid_argument(words[i]);
    }
  }
  return settings;
}

// Each run is a fork, so all start from one state, and none pays for opening its sessions.
class Runs {
 public:
  explicit Runs(const Settings& settings)
      : settings_(settings),
        tally_(*new (mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Tally) {}

  void run_seeds(bool on_disk) {
    sessions_.clear();
    for (uint64_t seed = settings_.first; seed <= settings_.last && may_go_on(); seed += settings_.stride) {
      if (is_on_disk(seed) != on_disk) continue;
      while (sessions_.size() < kSpareSessions) sessions_.push_back(open_simulated_lake(on_disk));
      if (!settings_.stops_at_every_step) {
        run(seed, settings_.stop_step);
        continue;
      }
      // The last run is the one that ends before its step.
      const int64_t before = tally_.power_cuts;
      for (int64_t step = 0; tally_.power_cuts == before + step && may_go_on(); ++step) run(seed, step);
    }
  }

  int summarize() const {
    std::puts(format_text("runs={} failures={} statements={} commits={} conflicts={} unknown_outcomes={} faults={} "
                          "crashes={} machine_stops={} steps={} digest={:016x}",
                          runs_, failures_, tally_.statements, tally_.commits, tally_.conflicts,
                          tally_.unknown_outcomes, tally_.faults, tally_.crashes, tally_.power_cuts, tally_.steps,
                          tally_.digest)
                  .c_str());
    return failures_ == 0 ? 0 : 1;
  }

 private:
  bool may_go_on() const { return failures_ == 0 || settings_.keeps_going; }

  void run(uint64_t seed, std::optional<int64_t> stop_step) {
    const std::string title = describe_seed(seed) + (stop_step ? format_text(" --stop-at {}", *stop_step) : "");
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      alarm(kMostSeconds);
      start_report(title, tally_, settings_.traces);
      run_scenario(seed, stop_step, sessions_);
      std::fflush(stdout);
      _exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) throw std::runtime_error(std::strerror(errno));
    if (WIFSIGNALED(status)) std::puts(format_text("FAILED {}: {}", title, strsignal(WTERMSIG(status))).c_str());
    ++runs_;
    failures_ += status == 0 ? 0 : 1;
  }

  Settings settings_;
  Tally& tally_;
  std::vector<Session> sessions_;
  int64_t runs_ = 0;
  int64_t failures_ = 0;
};

}  // namespace
}  // namespace lakelet::simulation

int main(int argc, char** argv) {
  using namespace lakelet::simulation;
  Settings settings;
  try {
    settings = parse({argv + 1, argv + argc});
  } catch (const std::logic_error&) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  // Only one thread runs at a time, and touching fresh memory is much of a seed's cost.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  Runs runs(settings);
  for (const bool on_disk : {false, true}) runs.run_seeds(on_disk);
  return runs.summarize();
}
