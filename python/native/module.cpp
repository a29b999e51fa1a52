#include <vector>

#include "bindings.h"

namespace lakelet::python {
namespace {

std::vector<void (*)(nb::module_&)>& binders() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

const char* class_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalid:
      return "InvalidError";
    case ErrorKind::kNotFound:
      return "NotFoundError";
    case ErrorKind::kUnsupported:
      return "UnsupportedError";
    case ErrorKind::kCorrupt:
      return "CorruptError";
    case ErrorKind::kUnavailable:
      return "UnavailableError";
    case ErrorKind::kConflict:
      return "ConflictError";
    case ErrorKind::kOutcomeUnknown:
      return "OutcomeUnknownError";
    case ErrorKind::kCancelled:
      return "CancelledError";
    case ErrorKind::kInternal:
      break;
  }
  return "InternalError";
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("lakelet._errors").attr(class_name(error.kind()));
    PyErr_SetObject(type.ptr(), text_of(error.what()).ptr());
  }
}

}  // namespace

bool add_bindings(void (*bind)(nb::module_& module)) {
  binders().push_back(bind);
  return true;
}

nb::object text_of(std::string_view message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "backslashreplace"));
}

nb::object to_python(const Effect& effect) {
  nb::list warnings;
  for (const std::string& warning : effect.warnings) warnings.append(text_of(warning));
  const nb::object version = effect.version ? nb::object(nb::int_(*effect.version)) : nb::none();
  return nb::module_::import_("lakelet._effect")
      .attr("Effect")(effect.action, text_of(effect.table), version, effect.rows_inserted, effect.rows_updated,
                      effect.rows_deleted, text_of(effect.detail), nb::tuple(warnings), effect.is_repeat);
}

}  // namespace lakelet::python

NB_MODULE(_native, module) {  // NOLINT
  using namespace lakelet::python;
  // A daemon thread may still hold a lake at the end.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = std::string(lakelet::version());
  module.def("stop_other_threads", stop_other_threads);
  for (const auto bind : binders()) bind(module);
}
