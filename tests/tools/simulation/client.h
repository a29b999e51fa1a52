#pragma once

#include <map>
#include <string>
#include <vector>

#include "lakelet/lakelet.h"
#include "simulation/scheduler.h"
#include "simulation/statements.h"

namespace lakelet::simulation {

// What all clients know of the table.
struct Knowledge {
  struct Commit {
    int64_t version = 0;
    Timestamp started{};
    Event* event = nullptr;
  };

  std::string own_service{};  // a statement of maintenance that is special to the format
  bool is_hudi = false;
  bool is_keyed = false;
  bool vacuums_everything = false;  // otherwise VACUUM retains 7 days
  bool expects_errors = false;      // otherwise there is one client, and no fault
  bool has_lost_power = false;

  History history{};
  std::vector<Commit> commits{};
  std::map<std::string, Commit> tags{};
  int running_vacuums = 0;  // these two are of those that retain nothing
  Timestamp last_vacuum_end{};
};

// One process with a session. Its methods record what they are told, and fail the seed on an error that has no excuse.
class Client {
 public:
  Client(Process process, Session session, Knowledge& table)
      : process_(std::move(process)), session_(std::move(session)), table_(table) {}

  Process& process() { return process_; }

  // Each does something of its kind at random.
  void act_as_writer();
  void act_as_reader();
  void act_as_maintainer();

  void write(const Write& write);
  void read(const Filter& filter);
  // A statement that changes no row.
  void maintain(const std::string& sql);
  void vacuum(bool retains_nothing);
  void read_tags();
  void check_table();

 private:
  struct Answer {
    std::optional<ErrorKind> error{};
    Effect effect{};
    std::vector<std::vector<std::string>> cells{};

    Rows rows() const;
  };

  // What a statement may fail for, besides faults and conflicts.
  struct Excuses {
    Timestamp oldest_version = now();  // that it reads
    bool may_be_refused = false;
    bool may_be_unsupported = false;
    bool reads_own_files = false;
  };

  Answer ask(const std::string& sql, const Excuses& excuses, std::optional<int64_t> position = {});
  bool is_excused(ErrorKind error, const Excuses& excuses) const;
  void conclude(Event& event, const Answer& answer, Timestamp started);

  void run_transaction();
  std::optional<Knowledge::Commit> draw_commit() const;
  std::optional<Rows> read_past(const Knowledge::Commit& commit, const std::string& name, const Excuses& excuses);
  void restore_past();
  void tag_past();

  Process process_;
  Session session_;
  Knowledge& table_;
};

}  // namespace lakelet::simulation
