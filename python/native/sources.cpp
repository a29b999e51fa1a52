#include <utility>

#include "arrow_c.h"
#include "bindings.h"

namespace lakelet::python {
namespace {

thread_local bool is_in_source = false;

// Notes that any Python code on this thread is running for the engine.
class InSource {
 public:
  InSource() = default;
  InSource(const InSource&) = delete;
  InSource& operator=(const InSource&) = delete;
  ~InSource() { is_in_source = was_in_source_; }

 private:
  bool was_in_source_ = std::exchange(is_in_source, true);
};

// Passes calls on to a caller's stream.
void watch(ArrowArrayStream taken, ArrowArrayStream* stream) {
  static constexpr auto kInner = [](ArrowArrayStream* self) {
    return static_cast<ArrowArrayStream*>(self->private_data);
  };
  stream->private_data = new ArrowArrayStream(taken);
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* schema) {
    const InSource inside;
    return kInner(self)->get_schema(kInner(self), schema);
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* batch) {
    const InSource inside;
    return kInner(self)->get_next(kInner(self), batch);
  };
  stream->get_last_error = [](ArrowArrayStream* self) { return kInner(self)->get_last_error(kInner(self)); };
  stream->release = [](ArrowArrayStream* self) {
    const InSource inside;
    kInner(self)->release(kInner(self));
    delete kInner(self);
    self->release = nullptr;
  };
}

void open_stream(nb::handle open, ArrowArrayStream* stream) {
  const InSource inside;
  const nb::gil_scoped_acquire gil;
  if (!gil) throw Error(ErrorKind::kCancelled, "The rows cannot be read, since Python is exiting");
  try {
    const nb::object capsule = open();
    auto* given = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
    if (given == nullptr) throw nb::python_error();
    if (given->release == nullptr) throw Error(ErrorKind::kInvalid, "The Arrow stream has been read already");
    watch(*given, stream);
    given->release = nullptr;
  } catch (const nb::python_error& error) {
    throw Error(ErrorKind::kInvalid, std::string("Cannot read the rows: ") + nb::repr(error.value()).c_str());
  }
}

[[maybe_unused]] const bool kIsAdded =
    add_bindings([](nb::module_& module) { module.def("is_reading_source", is_reading_source); });

}  // namespace

bool is_reading_source() { return is_in_source; }

ArrowSource source_of(nb::callable open, bool is_repeatable) {
  const std::shared_ptr<PyObject> function(open.release().ptr(), [](PyObject* object) {
    if (Py_IsInitialized() == 0) return;
    const nb::gil_scoped_acquire gil;
    if (gil) Py_DECREF(object);
  });
  return {.open = [function](ArrowArrayStream* stream) { open_stream(function.get(), stream); },
          .is_repeatable = is_repeatable};
}

}  // namespace lakelet::python
