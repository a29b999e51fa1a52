#include <cerrno>
#include <string>

#include "batches.h"
#include "values.h"

namespace lakelet::python {
namespace {

struct Rows {
  std::shared_ptr<Batches> batches;
  bool is_plan = false;
};

// It takes no rows before its first batch is asked for, because some consumers open a stream only for its schema.
struct Stream {
  std::shared_ptr<Batches> batches;
  size_t position = 0;
  std::string last_error{};

  static Stream& of(ArrowArrayStream* stream) { return *static_cast<Stream*>(stream->private_data); }

  int next(ArrowArray* out) noexcept {
    out->release = nullptr;
    try {
      if (const Batches::Batch batch = batches->at(position)) share(batch, out);
      ++position;
      return 0;
    } catch (const nb::python_error&) {
      // A signal's handler raised. The interface cannot carry its exception, so the signal comes again.
      PyErr_SetInterrupt();
      last_error = "The query was interrupted";
    } catch (const std::exception& error) {
      last_error = error.what();
    }
    return EIO;
  }
};

template <typename Structure>
nb::capsule capsule_of(Structure* structure, const char* name) {
  return nb::capsule(structure, name, [](void* pointer) noexcept {
    auto* own = static_cast<Structure*>(pointer);
    if (own->release != nullptr) own->release(own);
    delete own;
  });
}

nb::capsule export_stream(const Rows& rows) {
  auto* stream = new ArrowArrayStream{
      .get_schema =
          [](ArrowArrayStream* self, ArrowSchema* out) {
            share(Stream::of(self).batches->schema(), out);
            return 0;
          },
      .get_next = [](ArrowArrayStream* self, ArrowArray* out) { return Stream::of(self).next(out); },
      .get_last_error = [](ArrowArrayStream* self) { return Stream::of(self).last_error.c_str(); },
      .release =
          [](ArrowArrayStream* self) {
            delete &Stream::of(self);
            self->release = nullptr;
          },
      .private_data = new Stream{.batches = rows.batches}};
  return capsule_of(stream, "arrow_array_stream");
}

nb::capsule export_schema(const Rows& rows) {
  auto* schema = new ArrowSchema{};
  share(rows.batches->schema(), schema);
  return capsule_of(schema, "arrow_schema");
}

nb::object export_batch(const Rows& rows, size_t index) {
  const Batches::Batch batch = rows.batches->at(index);
  if (!batch) return nb::none();
  auto* array = new ArrowArray{};
  share(batch, array);
  const nb::capsule capsule = capsule_of(array, "arrow_array");
  return nb::make_tuple(export_schema(rows), capsule);
}

// None after the last batch.
nb::object tuples(const Rows& rows, size_t index, int64_t first, int64_t count, bool is_preview) {
  const Batches::Batch batch = is_preview ? rows.batches->peek(index) : rows.batches->at(index);
  if (!batch) return nb::none();
  return to_tuples(rows.batches->columns(), *rows.batches->schema(), *batch, std::min(first, batch->length),
                   std::min(first + count, batch->length));
}

nb::list columns(const Rows& rows) {
  nb::list all;
  for (const Column& column : rows.batches->columns())
    all.append(nb::make_tuple(column.name, column.type, column.is_numeric));
  return all;
}

[[maybe_unused]] const bool kIsAdded = add_bindings([](nb::module_& module) {
  nb::class_<Rows>(module, "Rows")
      .def_ro("is_plan", &Rows::is_plan)
      .def_prop_ro("columns", columns)
      .def("export_stream", export_stream)
      .def("export_schema", export_schema)
      .def("export_batch", export_batch)
      .def("tuples", tuples)
      .def("load_all", [](const Rows& rows) { return rows.batches->load_all(); })
      .def("close", [](const Rows& rows) { rows.batches->close(); })
      .def("keeper", [](const Rows& rows) {
        // It does not hold the rows, so that those which nobody wants are not computed.
        return nb::cpp_function([weak = std::weak_ptr(rows.batches)] {
          if (const auto batches = weak.lock()) batches->keep();
        });
      });
});

}  // namespace

nb::object rows_of(const SessionHandle& session, Result result) {
  Rows rows{.is_plan = result.is_plan()};
  {
    const WithoutGil released;
    rows.batches = std::make_shared<Batches>(session, std::move(result));
  }
  return nb::cast(std::move(rows));
}

}  // namespace lakelet::python
