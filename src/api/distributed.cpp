#include "lakelet/distributed.h"

#include <utility>

#include "engine/distributed/distributed.h"
#include "table/best_effort.h"

namespace lakelet::distributed {
namespace {

void begin_job(Session& session, const std::function<void()>& start) {
  session.execute("BEGIN");
  try {
    start();
  } catch (...) {
    if (session.in_transaction()) best_effort([&] { session.execute("ROLLBACK"); });
    throw;
  }
}

}  // namespace

Scan::Scan(Session& session, std::string_view table, const AsOf& as_of)
    : planner_(engine::distributed::pin_scan(session.connection(), table, as_of)) {}
Scan::~Scan() = default;

int64_t Scan::version() const { return planner_->version(); }

std::vector<Task> Scan::plan(const ScanRequest& request, const TaskSizes& sizes) {
  return planner_->plan(request, sizes);
}

Task Scan::empty_task(const ScanRequest& request) { return planner_->empty_task(request); }

Job::Job(Session& session, std::string_view table, ArrowSource columns, const WriteOptions& options,
         const TaskSizes& sizes) {
  begin_job(session, [&] {
    // A write of no rows creates the table, evolves its schema and looks for the application's version.
    WriteOptions opening = options;
    opening.mode = SaveMode::kAppend;
    const Effect opened = session.write(table, engine::distributed::without_rows(std::move(columns)), opening);
    driver_ = engine::distributed::drive_write(session.connection(), table, opened, options, sizes);
  });
}

Job::Job(Session& session, std::string_view optimize, const TaskSizes& sizes) {
  begin_job(session, [&] { driver_ = engine::distributed::drive_optimize(session.connection(), optimize, sizes); });
}

Job::~Job() = default;

const std::string& Job::description() const { return driver_->description(); }

bool Job::is_repeat() const { return driver_->is_repeat(); }

void Job::add(std::string_view report) { driver_->add(report); }

std::vector<Task> Job::tasks() { return driver_->tasks(); }

Effect Job::commit() { return driver_->commit(); }

Result read_task(Session& session, std::string_view task) {
  return engine::distributed::read_task(session.connection(), task);
}

std::string write_part(Session& session, std::string_view job, int64_t number, ArrowSource rows) {
  const std::string view = "lakelet_part";
  session.register_arrow(view, std::move(rows));
  const std::shared_ptr<void> registered(nullptr, [&](void*) { best_effort([&] { session.unregister(view); }); });
  return engine::distributed::write_part(session.connection(), job, number, view);
}

std::string run_task(Session& session, std::string_view task) {
  return engine::distributed::run_task(session.connection(), task);
}

}  // namespace lakelet::distributed
