#include "lakelet/distributed.h"

#include <utility>

#include "engine/distributed/distributed.h"
#include "table/best_effort.h"

namespace lakelet::distributed {

Scan::Scan(const Lake& lake, std::string_view table, const AsOf& as_of)
    : session_(lake.connect()), planner_(engine::distributed::pin_scan(session_.connection(), table, as_of)) {}
Scan::~Scan() = default;

int64_t Scan::version() const { return planner_->version(); }

std::vector<Task> Scan::plan(const ScanRequest& request, const TaskSizes& sizes) {
  return planner_->plan(request, sizes);
}

Task Scan::empty_task(const ScanRequest& request) { return planner_->empty_task(request); }

Job::Job(const Lake& lake, std::string_view table, ArrowSource columns, const WriteOptions& options,
         const TaskSizes& sizes)
    : session_(lake.connect()) {
  session_.execute("BEGIN");
  // A write of no rows creates the table, evolves its schema and takes the application's version, as any other would.
  WriteOptions opening = options;
  opening.mode = SaveMode::kAppend;
  const Effect opened = session_.write(table, engine::distributed::without_rows(std::move(columns)), opening);
  driver_ = engine::distributed::drive_write(session_.connection(), table, opened, options, sizes);
}

Job::Job(const Lake& lake, std::string_view optimize, const TaskSizes& sizes) : session_(lake.connect()) {
  session_.execute("BEGIN");
  driver_ = engine::distributed::drive_optimize(session_.connection(), optimize, sizes);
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
