#include "simulation/scenario.h"

#include <array>
#include <list>

#include "model/format_text.h"
#include "simulation/client.h"
#include "simulation/disk.h"
#include "simulation/faults.h"
#include "simulation/kernel.h"
#include "simulation/report.h"
#include "simulation/seams.h"

namespace lakelet::simulation {
namespace {

using namespace std::chrono_literals;

struct Format {
  std::string_view name;
  std::string_view version;
  std::string_view eager_upkeep;  // so that a few commits reach checkpoints, archives and the deletion of metadata
  std::string_view change_feed;
  std::array<std::string_view, 2> own_service;  // by write mode
};

constexpr std::string_view kIcebergUpkeep =
    ", 'lakelet.listed-snapshots' = '4', 'write.metadata.previous-versions-max' = '2'"
    ", 'commit.manifest.min-count-to-merge' = '3'";
constexpr std::string_view kHudiUpkeep = ", 'hoodie.keep.min.commits' = '2', 'hoodie.keep.max.commits' = '4'";
constexpr std::string_view kHudiFeed = ", 'hoodie.table.cdc.enabled' = 'true'";
constexpr std::string_view kPurge = "CALL system.maintain('t', 'purge')";
constexpr std::string_view kManifests = "CALL system.rewrite_manifests('t')";
constexpr std::string_view kDeleteFiles = "CALL system.rewrite_position_delete_files('t')";
constexpr std::string_view kClustering = "CALL run_clustering(table => 't', order => 'v')";
constexpr std::string_view kCompaction = "CALL run_compaction(op => 'schedule', table => 't')";
constexpr std::array<Format, 5> kFormats{{
    {"delta",
     "",
     ", 'delta.checkpointInterval' = '3'",
     ", 'delta.enableChangeDataFeed' = 'true'",
     {"OPTIMIZE t", kPurge}},
    {"iceberg", "2", kIcebergUpkeep, "", {kManifests, kDeleteFiles}},
    {"iceberg", "3", kIcebergUpkeep, "", {kManifests, kDeleteFiles}},
    {"hudi", "6", kHudiUpkeep, kHudiFeed, {kClustering, kCompaction}},
    {"hudi", "9", kHudiUpkeep, kHudiFeed, {kClustering, kCompaction}},
}};

constexpr int kRounds = 2;

const Format& format_of(uint64_t seed) { return kFormats.at(seed / 2 % kFormats.size()); }

std::string_view write_mode_of(uint64_t seed) { return seed % 2 == 0 ? "copy_on_write" : "merge_on_read"; }

class Scenario {
 public:
  Scenario(uint64_t seed, std::vector<Session>& spare_sessions) : seed_(seed), spare_sessions_(spare_sessions) {
    table_.own_service = format_of(seed).own_service.at(seed % 2);
    table_.is_hudi = format_of(seed).name == "hudi";
    table_.is_keyed = chance(0.6);
    table_.vacuums_everything = chance(0.5);
  }

  void run_with_faults() {
    const Weather faults = draw_weather();
    const std::string create = draw_definition();
    if (chance(0.2)) {
      const auto race = [&](Client& client) { client.maintain(create); };
      run_round(faults, {{"writer 1", race}, {"writer 2", race}});
      pass(1h);
    }
    set_up(create);
    for (int round = 0; round < kRounds; ++round) {
      run_round(faults, {{"writer 1", repeated(&Client::act_as_writer)},
                         {"writer 2", repeated(&Client::act_as_writer)},
                         {"writer 3", repeated(&Client::act_as_writer)},
                         {"maintainer", repeated(&Client::act_as_maintainer)},
                         {"reader", repeated(&Client::act_as_reader)}});
      // Past the retention of files, or of Delta's log too.
      pass(std::array<Duration, 5>{0s, 0s, 1h, 8 * 24h, 40 * 24h}.at(below(5)));
    }
    audit();
  }

  void run_until_stop(int64_t step) {
    set_up(draw_definition());
    Weather calm;
    calm.steps_to_stop = step;
    run_round(calm, {{"writer 1", [](Client& client) {
                        client.write(update({"k < 3", [](const Row& row) { return row.key < 3; }}));
                        client.write(insert_once());
                        client.maintain("OPTIMIZE t");
                        client.vacuum(true);
                      }}});
    audit();
  }

 private:
  using Work = std::function<void(Client&)>;
  using Cast = std::vector<std::pair<std::string, Work>>;

  std::string draw_definition() const {
    const Format& format = format_of(seed_);
    std::string properties = format_text("'write_mode' = '{}'", write_mode_of(seed_));
    if (!format.version.empty()) properties += format_text(", 'format-version' = '{}'", format.version);
    if (chance(0.7)) properties += format.eager_upkeep;
    if (chance(0.2)) properties += format.change_feed;
    return format_text("CREATE TABLE IF NOT EXISTS t (k BIGINT{}, p BIGINT, v BIGINT) USING {}{} TBLPROPERTIES ({})",
                       table_.is_keyed ? " PRIMARY KEY" : "", format.name, chance(0.4) ? " PARTITIONED BY (p)" : "",
                       properties);
  }

  // Each seed leaves some kinds of fault out, so that the others get far. A request is about five system calls.
  Weather draw_weather() const {
    const bool has_disk = is_on_disk(seed_);
    const auto sometimes = [&](double rate) { return chance(0.5) ? rate / (has_disk ? 5 : 1) : 0; };
    return {.latency = has_disk ? 1ms : 10ms,
            .error = sometimes(0.01),
            .lost_reply = chance(0.5) ? 0.08 : 0,
            .outage = sometimes(0.002),
            .stall = sometimes(0.01),
            .crash = sometimes(0.008),
            .power_cut = has_disk ? sometimes(0.005) : 0,
            .spares_lease = table_.is_hudi && !has_disk};
  }

  static Work repeated(void (Client::*act)()) {
    return [act](Client& client) {
      for (int64_t left = 2 + below(2); left > 0; --left) {
        wait(up_to(weather.latency * 20));
        (client.*act)();
      }
    };
  }

  // A process lives on from round to round, with what it has cached, unless it has died.
  Client& client_named(const std::string& name) {
    for (Client& client : clients_) {
      if (client.process().name == name && !client.process().is_dead) return client;
    }
    if (spare_sessions_.empty()) spare_sessions_.push_back(open_simulated_lake(is_on_disk(seed_)));
    const Duration skew = is_on_disk(seed_) ? Duration() : up_to(400ms) - 200ms;
    clients_.emplace_back(Process{.name = name, .skew = skew}, std::move(spare_sessions_.back()), table_);
    spare_sessions_.pop_back();
    return clients_.back();
  }

  void run_round(const Weather& faults, const Cast& cast) {
    weather = faults;
    weather.on_crash = [this](bool stops_all) {
      close_files_of(stops_all ? nullptr : current_process());
      if (stops_all) stop_machine();
    };
    table_.expects_errors = cast.size() > 1;
    std::vector<Task> tasks;
    for (const auto& [name, work] : cast) {
      Client& client = client_named(name);
      tasks.push_back({&client.process(), [&client, &work] { work(client); }});
    }
    run_together(tasks);
    if (std::exchange(table_.running_vacuums, 0) > 0) table_.last_vacuum_end = now();
  }

  void stop_machine() {
    for (Client& client : clients_) client.process().is_dead = true;
    if (!is_on_disk(seed_)) return;
    drop_unsynced_data();
    table_.history.note_power_cut();
    table_.has_lost_power = true;
  }

  static void pass(Duration duration) {
    pass_time(duration);
    if (duration > 0s) write_everything_back();
  }

  void set_up(const std::string& create) {
    run_round({}, {{"writer 1", [&](Client& client) {
                      client.maintain(create);
                      client.write(insert_first_rows());
                    }}});
  }

  // With the faults over, the table must take writes and maintenance, and be whole for a process that is new to it.
  void audit() {
    pass_time(1h);  // Until then a dead Hudi writer may count as alive.
    run_round({}, {{"writer 1", [is_hudi = table_.is_hudi](Client& client) {
                      // It finishes Hudi's pending plans, which would refuse the write.
                      if (is_hudi || chance(0.5)) client.maintain("OPTIMIZE t");
                      client.write(update(draw_filter()));
                      client.vacuum(true);
                    }}});
    if (is_on_disk(seed_)) stop_machine();
    run_round({}, {{"auditor", [](Client& client) {
                      client.check_table();
                      client.read({});
                      client.read_tags();
                    }}});
    if (const std::optional<std::string> anomaly = table_.history.find_anomaly()) fail_seed(*anomaly);
  }

  uint64_t seed_;
  std::vector<Session>& spare_sessions_;
  Knowledge table_;
  std::list<Client> clients_;
};

}  // namespace

bool is_on_disk(uint64_t seed) { return seed / (2 * kFormats.size()) % 2 == 1; }

std::string describe_seed(uint64_t seed) {
  return format_text("seed {} ({}{} {}, {})", seed, format_of(seed).name, format_of(seed).version, write_mode_of(seed),
                     is_on_disk(seed) ? "disk" : "bucket");
}

void run_scenario(uint64_t seed, std::optional<int64_t> stop_step, std::vector<Session>& spare_sessions) {
  seed_randomness(seed);
  // Never destroyed, since the dead processes are still in their statements.
  auto* scenario = new Scenario(seed, spare_sessions);
  stop_step ? scenario->run_until_stop(*stop_step) : scenario->run_with_faults();
}

}  // namespace lakelet::simulation
