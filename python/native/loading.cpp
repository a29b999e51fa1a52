#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "lakelet/load.h"

namespace lakelet::python {
namespace {

nb::tuple load_files(const SessionHandle& handle, const std::string& table, const std::vector<std::string>& files,
                     const WriteOptions& write, const std::map<std::string, std::string>& settings) {
  LoadResult result;
  handle.run([&](Session& session) { result = load(session, table, files, {.write = write, .settings = settings}); });
  nb::list columns;
  for (const Column& column : result.columns) columns.append(nb::make_tuple(column.name, column.type));
  nb::list notes;
  for (const std::string& note : result.notes) notes.append(text_of(note));
  return nb::make_tuple(to_python(result.effect), result.created_table, columns, result.files, result.rows_rejected,
                        notes);
}

[[maybe_unused]] const bool kIsAdded = add_bindings([](nb::module_& module) { module.def("load", load_files); });

}  // namespace
}  // namespace lakelet::python
