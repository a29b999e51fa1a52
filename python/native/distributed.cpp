#include "lakelet/distributed.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "bindings.h"

namespace lakelet::python {
namespace {

using namespace lakelet::distributed;

// A Scan or a Job, with the session that must outlive it.
template <typename Planner>
class Handle {
 public:
  template <typename... Arguments>
  explicit Handle(const SessionHandle& session, Arguments&&... arguments) : session_(session) {
    session.run([&](Session& own) { state_->planner = std::make_unique<Planner>(own, std::move(arguments)...); });
  }

  template <typename Work>
  auto with(const Work& work) const {
    decltype(work(*state_->planner)) result{};
    session_.run([&](Session&) {
      const std::scoped_lock lock(*state_->mutex);
      if (!state_->planner) throw Error(ErrorKind::kInvalid, "The job is closed. Start another");
      result = work(*state_->planner);
    });
    return result;
  }

  void close() const {
    const WithoutGil released;
    const std::scoped_lock lock(*state_->mutex);
    state_->planner.reset();
  }

 private:
  struct State {
    std::unique_ptr<Planner> planner{};
    std::unique_ptr<std::mutex> mutex = std::make_unique<std::mutex>();
  };

  SessionHandle session_;
  std::shared_ptr<State> state_ = owned(State{});
};

nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }
std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::tuple tuple_of(const Task& task) {
  return nb::make_tuple(bytes_of(task.bytes), task.files, task.size_bytes, task.rows);
}

nb::list list_of(std::vector<Task> tasks) {
  nb::list list;
  for (Task& task : tasks) list.append(tuple_of(std::exchange(task, {})));
  return list;
}

TaskSizes sizes_of(const nb::tuple& sizes) {
  return {nb::cast<size_t>(sizes[0]), nb::cast<int64_t>(sizes[1]), nb::cast<int64_t>(sizes[2])};
}

void bind_scan(nb::module_& module) {
  using Self = Handle<Scan>;
  nb::class_<Self>(module, "Scan")
      .def(
          "__init__",
          [](Self* self, const SessionHandle& session, std::string table, std::optional<int64_t> version,
             std::optional<std::string> name, std::optional<std::string> timestamp) {
            new (self) Self(session, table, AsOf{version, std::move(name), std::move(timestamp)});
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def_prop_ro("version", [](const Self& self) { return self.with([](Scan& scan) { return scan.version(); }); })
      .def("plan",
           [](const Self& self, std::vector<std::string> columns, std::string filter, const nb::tuple& sizes) {
             const ScanRequest request{std::move(columns), std::move(filter)};
             const TaskSizes wanted = sizes_of(sizes);
             return list_of(self.with([&](Scan& scan) { return scan.plan(request, wanted); }));
           })
      .def("empty_task", [](const Self& self, std::vector<std::string> columns, std::string filter) {
        const ScanRequest request{std::move(columns), std::move(filter)};
        return tuple_of(self.with([&](Scan& scan) { return scan.empty_task(request); }));
      });
}

void bind_job(nb::module_& module) {
  using Self = Handle<Job>;
  nb::class_<Self>(module, "Job")
      .def("__init__",
           [](Self* self, const SessionHandle& session, std::string table, nb::callable open, bool is_repeatable,
              WriteOptions options, const nb::tuple& sizes) {
             new (self) Self(session, table, source_of(std::move(open), is_repeatable), options, sizes_of(sizes));
           })
      .def("__init__", [](Self* self, const SessionHandle& session, std::string optimize,
                          const nb::tuple& sizes) { new (self) Self(session, optimize, sizes_of(sizes)); })
      .def_prop_ro("description",
                   [](const Self& self) { return bytes_of(self.with([](Job& job) { return job.description(); })); })
      .def_prop_ro("is_repeat", [](const Self& self) { return self.with([](Job& job) { return job.is_repeat(); }); })
      .def("add",
           [](const Self& self, const nb::bytes& report) {
             self.with([bytes = view_of(report)](Job& job) {
               job.add(bytes);
               return true;
             });
           })
      .def("tasks", [](const Self& self) { return list_of(self.with([](Job& job) { return job.tasks(); })); })
      .def("commit", [](const Self& self) { return to_python(self.with([](Job& job) { return job.commit(); })); })
      .def("close", &Self::close);
}

void bind_workers(nb::module_& module) {
  module.def("read_task", [](const SessionHandle& handle, const nb::bytes& task) {
    std::optional<Result> result;
    handle.run([&, bytes = view_of(task)](Session& session) { result = read_task(session, bytes); });
    return rows_of(handle, std::move(*result));
  });
  module.def("write_part", [](const SessionHandle& handle, const nb::bytes& job, int64_t number, nb::callable open,
                              bool is_repeatable) {
    ArrowSource rows = source_of(std::move(open), is_repeatable);
    std::string report;
    handle.run(
        [&, bytes = view_of(job)](Session& session) { report = write_part(session, bytes, number, std::move(rows)); });
    return bytes_of(report);
  });
  module.def("run_task", [](const SessionHandle& handle, const nb::bytes& task) {
    std::string report;
    handle.run([&, bytes = view_of(task)](Session& session) { report = run_task(session, bytes); });
    return bytes_of(report);
  });
}

[[maybe_unused]] const bool kIsAdded = add_bindings([](nb::module_& module) {
  bind_scan(module);
  bind_job(module);
  bind_workers(module);
});

}  // namespace
}  // namespace lakelet::python
