#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <pthread.h>

#include <list>
#include <mutex>

#include "bindings.h"

namespace lakelet::python {

class BusySessions {
 public:
  // Until the token is destroyed.
  std::shared_ptr<void> add(Session& session) {
    const std::scoped_lock lock(mutex_);
    return {nullptr, [this, entry = sessions_.insert(sessions_.end(), &session)](void*) {
              const std::scoped_lock ending(mutex_);
              sessions_.erase(entry);
            }};
  }

  void interrupt() {
    const std::scoped_lock lock(mutex_);
    for (Session* session : sessions_) session->interrupt();
  }

 private:
  std::mutex mutex_;
  std::list<Session*> sessions_;
};

namespace {

// The sessions whose rows another statement is waiting for, which would not notice its own cancellation.
BusySessions* feeders = [] {
  ::pthread_atfork(nullptr, nullptr, [] { feeders = new BusySessions; });
  return new BusySessions;
}();

struct LakeHandle {
  std::shared_ptr<Lake> lake;
  std::shared_ptr<BusySessions> busy = std::make_shared<BusySessions>();
  pid_t owner = ::getpid();
};

// lakelet._parameters has made each a pair of type and text, unless it is one of the others here.
Parameter parameter_of(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  return TypedText{.type = nb::cast<std::string>(value[0]), .text = nb::cast<std::string>(value[1])};
}

nb::tuple execute(const SessionHandle& handle, const std::string& statement, const nb::dict& values,
                  nb::handle version) {
  std::optional<ApplicationVersion> application;
  if (!version.is_none())
    application = {.id = nb::cast<std::string>(version[0]), .version = nb::cast<int64_t>(version[1])};
  std::map<std::string, Parameter> parameters;
  for (const auto& [name, value] : values) parameters.emplace(nb::cast<std::string>(name), parameter_of(value));
  std::optional<Result> result;
  handle.run([&](Session& session) { result = session.execute_named(statement, parameters, application); });
  const nb::object effect = result->effect() ? to_python(*result->effect()) : nb::none();
  return nb::make_tuple(result->has_rows() ? rows_of(handle, std::move(*result)) : nb::none(), effect);
}

void bind_options(nb::module_& module) {
  nb::enum_<SqlDialect>(module, "SqlDialect").value("duckdb", SqlDialect::kDuckDb).value("spark", SqlDialect::kSpark);
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("lake", &Options::lake)
      .def_rw("catalog", &Options::catalog)
      .def_rw("memory_limit", &Options::memory_limit, nb::arg().none())
      .def_rw("threads", &Options::threads, nb::arg().none())
      .def_rw("storage_options", &Options::storage_options)
      .def_rw("catalog_name", &Options::catalog_name)
      .def_rw("catalog_options", &Options::catalog_options)
      .def_rw("dialect", &Options::dialect)
      .def_rw("read_only", &Options::read_only);
  nb::enum_<SaveMode>(module, "SaveMode")
      .value("append", SaveMode::kAppend)
      .value("overwrite", SaveMode::kOverwrite)
      .value("upsert", SaveMode::kUpsert);
  nb::class_<WriteOptions>(module, "WriteOptions")
      .def(nb::init<>())
      .def_rw("mode", &WriteOptions::mode)
      .def_rw("key", &WriteOptions::key)
      .def_rw("merge_schema", &WriteOptions::merge_schema)
      .def_rw("format", &WriteOptions::format)
      .def_rw("partition_by", &WriteOptions::partition_by)
      .def_rw("properties", &WriteOptions::properties)
      .def("set_application", [](WriteOptions& options, const std::string& id, int64_t version) {
        options.application = {.id = id, .version = version};
      });
}

void bind_lake(nb::module_& module) {
  nb::class_<LakeHandle>(module, "Lake")
      .def("__init__",
           [](LakeHandle* self, const Options& options) {
             std::shared_ptr<Lake> lake;
             run_interruptibly([&] { lake = owned(Lake(options)); }, [] {});
             new (self) LakeHandle{.lake = std::move(lake)};
           })
      .def(
          "connect",
          [](const LakeHandle& self, const SessionHandle* leader) {
            check_process(self.owner);
            const WithoutGil released;
            Session session = self.lake->connect();
            if (leader != nullptr) session.follow(leader->get());
            return SessionHandle(std::move(session), self.busy);
          },
          nb::arg("leader").none() = nb::none())
      .def("interrupt", [](const LakeHandle& self) { self.busy->interrupt(); });
  module.def("split_script", [](const std::string& script, SqlDialect dialect) {
    std::vector<std::string> statements;
    for (const ScriptStatement& statement : split_script(script, dialect)) statements.emplace_back(statement.text);
    return statements;
  });
}

void bind_session(nb::module_& module) {
  nb::class_<SessionHandle>(module, "Session")
      .def("execute", execute, nb::arg("statement"), nb::arg("values"), nb::arg("application").none() = nb::none())
      .def_prop_ro("in_transaction", [](const SessionHandle& self) { return self.get().in_transaction(); })
      .def("register",
           [](const SessionHandle& self, const std::string& name, nb::callable open, bool is_repeatable) {
             ArrowSource source = source_of(std::move(open), is_repeatable);
             self.run([&](Session& session) { session.register_arrow(name, std::move(source)); });
           })
      .def("unregister", [](const SessionHandle& self,
                            const std::string& name) { self.run([&](Session& session) { session.unregister(name); }); })
      .def("write", [](const SessionHandle& self, const std::string& table, nb::callable open, bool is_repeatable,
                       const WriteOptions& options) {
        ArrowSource source = source_of(std::move(open), is_repeatable);
        Effect effect;
        self.run([&](Session& session) { effect = session.write(table, std::move(source), options); });
        return to_python(effect);
      });
}

[[maybe_unused]] const bool kIsAdded = add_bindings([](nb::module_& module) {
  bind_options(module);
  bind_session(module);
  bind_lake(module);
});

}  // namespace

SessionHandle::SessionHandle(Session session, std::shared_ptr<BusySessions> busy)
    : session_(owned(std::move(session))), busy_(std::move(busy)) {}

void SessionHandle::run(const std::function<void(Session&)>& work) const {
  Session& session = get();
  const std::shared_ptr<void> busy = busy_->add(session);
  const std::shared_ptr<void> feeding = is_reading_source() ? feeders->add(session) : nullptr;
  run_interruptibly([&] { work(session); },
                    [&] {
                      session.interrupt();
                      feeders->interrupt();
                    });
}

Session& SessionHandle::get() const {
  check_process(owner_);
  return *session_;
}

}  // namespace lakelet::python
