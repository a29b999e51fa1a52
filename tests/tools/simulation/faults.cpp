#include "simulation/faults.h"

#include "model/format_text.h"
#include "simulation/report.h"

namespace lakelet::simulation {
namespace {

using namespace std::chrono_literals;

Timestamp outage_end;

void crash_by_chance() {
  const bool stops_all = weather.steps_to_stop-- == 0 || chance(weather.power_cut);
  if (!stops_all && !chance(weather.crash)) return;
  note(stops_all ? "! the machine stops" : "! crashes");
  ++(stops_all ? tally().power_cuts : tally().crashes);
  weather.on_crash(stops_all);
  die(stops_all);
}

// Most steps follow at once, since changing threads is what costs. Some wait long enough for a whole commit to pass.
Duration delay_of(std::string_view call, std::string_view path) {
  const bool may_stall = !weather.spares_lease || path.find("/.hoodie") == std::string_view::npos;
  if (may_stall && chance(weather.stall)) {
    note(format_text("! stalls before {} {}", call, path));
    ++tally().faults;
    return up_to(chance(0.5) ? 20s : 10min);
  }
  if (chance(0.8)) return {};
  return up_to(weather.latency * (chance(0.1) ? 50 : 2));
}

Mishap draw_mishap(Access access) {
  Timestamp& cut_off_until = current_process()->cut_off_until;
  if (now() < cut_off_until) return Mishap::kError;
  if (chance(weather.outage)) outage_end = now() + up_to(weather.latency * 10);
  if (now() < outage_end) return Mishap::kOutage;
  if (chance(weather.error)) return Mishap::kError;
  if (access != Access::kWritesRemotely || !chance(weather.lost_reply)) return Mishap::kNone;
  // Then the process cannot even look whether the write has landed.
  if (chance(0.15)) cut_off_until = now() + up_to(8s);
  return Mishap::kLostReply;
}

}  // namespace

Mishap begin_step(std::string_view call, std::string_view path, Access access) {
  if (current_process() == nullptr)
    fail_seed(format_text("{} {} came from a thread that is not scheduled", call, path));
  wait(delay_of(call, path));
  if (access != Access::kReads && weather.steps_to_stop < 0) crash_by_chance();
  note_step(call, path);
  const Mishap mishap = draw_mishap(access);
  if (mishap == Mishap::kNone) return mishap;
  constexpr const char* kNames[] = {"", "error", "outage", "lost reply"};
  note(format_text("! {} at {} {}", kNames[static_cast<size_t>(mishap)], call, path));
  ++tally().faults;
  // A failing disk is often followed by a dead machine, which shows what the failure left unsynced.
  if (weather.power_cut > 0 && access != Access::kReads && chance(0.15)) weather.steps_to_stop = below(20);
  return mishap;
}

void end_write() { crash_by_chance(); }

}  // namespace lakelet::simulation
