#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <functional>
#include <memory>

#include "lakelet/lakelet.h"
#include "threads.h"

// What the files of lakelet._native share. The public API is the Python package around it.
namespace lakelet::python {

namespace nb = nanobind;

// Has `bind` called when the module is imported. It initialises a constant in each file that has bindings.
bool add_bindings(void (*bind)(nb::module_& module));

// The sessions of one lake that are at work. Thread-safe.
class BusySessions;

// A session as Python holds it. Copies share the session.
class SessionHandle {
 public:
  SessionHandle(Session session, std::shared_ptr<BusySessions> busy);

  // Without the GIL, and cancelled by Ctrl-C and by Lake.interrupt().
  void run(const std::function<void(Session&)>& work) const;
  // For calls that cannot wait.
  Session& get() const;

 private:
  std::shared_ptr<Session> session_;
  std::shared_ptr<BusySessions> busy_;
  pid_t owner_ = ::getpid();
};

// `open` returns the capsule of an Arrow C stream.
ArrowSource source_of(nb::callable open, bool is_repeatable);
// Whether the engine is asking such a source for a batch on this thread.
bool is_reading_source();

// The rows of a statement that `session` ran, as a _native.Rows.
nb::object rows_of(const SessionHandle& session, Result result);

// For a message, which may quote bytes from a file.
nb::object text_of(std::string_view message);

// A lakelet.Effect.
nb::object to_python(const Effect& effect);

}  // namespace lakelet::python
