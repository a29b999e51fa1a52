#pragma once

#include <Python.h>
#include <unistd.h>

#include <functional>
#include <memory>
#include <utility>

// The engine's threads take the GIL to read a caller's rows, so no thread may hold it while it waits for the engine.
namespace lakelet::python {

// Does nothing on a thread that does not hold the GIL.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_ = nullptr;
};

// Runs `work` without the GIL. Python's signal handlers run meanwhile. If one raises, as that of Ctrl-C does, `cancel`
// is called until the work has ended, and the handler's exception is thrown.
void run_interruptibly(const std::function<void()>& work, const std::function<void()>& cancel);

// For the interpreter's exit. Python would end a daemon thread by unwinding it when it comes back for the GIL, which
// aborts the process. So their work is cancelled, and they stay here.
void stop_other_threads();

// Refuses an object that the process `owner` made, and that a fork copied without the threads behind it.
void check_process(pid_t owner);

// Destroys the value without the GIL. A forked child leaves it alone, since it would wait for threads that it does not
// have, and delete its parent's uncommitted files.
template <typename T>
std::shared_ptr<T> owned(T value) {
  return std::shared_ptr<T>(new T(std::move(value)), [owner = ::getpid()](T* object) {
    if (::getpid() != owner) return;
    const WithoutGil released;
    delete object;
  });
}

}  // namespace lakelet::python
