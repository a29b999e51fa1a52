#include "threads.h"

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "lakelet/error.h"

namespace lakelet::python {
namespace {

namespace nb = nanobind;
using namespace std::chrono_literals;

constexpr auto kSignalCheckInterval = 50ms;
constexpr auto kLongestWaitAtExit = 5s;

// What the threads other than the main one are doing here.
struct OtherThreads {
  std::atomic<int> without_gil = 0;
  std::atomic<bool> must_stop = false;
  std::mutex mutex;
  std::list<const std::function<void()>*> cancels;
};

// Never destroyed, since they may outlive the statics. A forked child has none of them.
OtherThreads* others = [] {
  ::pthread_atfork(nullptr, nullptr, [] { others = new OtherThreads; });
  return new OtherThreads;
}();

bool is_main_thread() { return ::gettid() == ::getpid(); }

class Cancellable {
 public:
  explicit Cancellable(const std::function<void()>& cancel) : threads_(*others), cancel_(cancel) {
    const std::scoped_lock lock(threads_.mutex);
    threads_.cancels.push_back(&cancel_);
  }
  Cancellable(const Cancellable&) = delete;
  Cancellable& operator=(const Cancellable&) = delete;
  ~Cancellable() {
    const std::scoped_lock lock(threads_.mutex);
    threads_.cancels.erase(std::ranges::find(threads_.cancels, &cancel_));
  }

 private:
  OtherThreads& threads_;
  const std::function<void()>& cancel_;
};

void stay_if_exiting() {
  if (!others->must_stop) return;
  --others->without_gil;
  for (;;) ::pause();
}

std::exception_ptr run_signal_handlers() {
  const nb::gil_scoped_acquire gil;
  if (!gil || PyErr_CheckSignals() == 0) return nullptr;
  return std::make_exception_ptr(nb::python_error());
}

}  // namespace

WithoutGil::WithoutGil() {
  if (Py_IsInitialized() == 0 || PyGILState_Check() == 0) return;
  if (!is_main_thread()) ++others->without_gil;
  state_ = PyEval_SaveThread();
  if (!is_main_thread()) stay_if_exiting();
}

WithoutGil::~WithoutGil() {
  if (state_ == nullptr) return;
  if (!is_main_thread()) stay_if_exiting();
  PyEval_RestoreThread(state_);
  if (!is_main_thread()) --others->without_gil;
}

void run_interruptibly(const std::function<void()>& work, const std::function<void()>& cancel) {
  const WithoutGil released;
  if (!is_main_thread()) {
    const Cancellable cancellable(cancel);
    return work();
  }
  // Only the main thread can run the handlers, so the work moves to another.
  std::future<void> done = std::async(std::launch::async, std::cref(work));
  std::exception_ptr raised;
  while (done.wait_for(kSignalCheckInterval) != std::future_status::ready) {
    if (!raised) raised = run_signal_handlers();
    // It is repeated, because one that comes just before the statement begins is lost.
    if (raised) cancel();
  }
  if (raised) std::rethrow_exception(raised);
  done.get();
}

void stop_other_threads() {
  others->must_stop = true;
  const WithoutGil released;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  while (others->without_gil > 0 && std::chrono::steady_clock::now() < deadline) {
    {
      const std::scoped_lock lock(others->mutex);
      for (const auto* cancel : others->cancels) (*cancel)();
    }
    std::this_thread::sleep_for(10ms);
  }
}

void check_process(pid_t owner) {
  if (::getpid() == owner) return;
  throw Error(ErrorKind::kInvalid,
              "This object was made before the process forked, and works only in the parent. Make it again here");
}

}  // namespace lakelet::python
