#include "engine/result/arrow_stream.h"

#include <cerrno>
#include <string>
#include <utility>

namespace lakelet::engine {
namespace {

// DuckDB's own stream wrapper ends without an error when a later statement cuts the result short, so only its
// converters are used.
struct ArrowStream {
  std::unique_ptr<ChunkSource> source;
  std::unique_ptr<ArrowBatches> batches;
  std::string last_error{};

  static ArrowStream& of(ArrowArrayStream* stream) { return *static_cast<ArrowStream*>(stream->private_data); }

  template <typename Step>
  int guarded(const Step& step) noexcept {
    try {
      step(*batches);
      return 0;
    } catch (const std::exception& error) {
      last_error = error.what();
      return EIO;
    }
  }
};

}  // namespace

void export_arrow_stream(std::unique_ptr<ChunkSource> source, std::unique_ptr<ArrowBatches> batches,
                         ArrowArrayStream* stream) {
  stream->private_data = new ArrowStream{.source = std::move(source), .batches = std::move(batches)};
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    return ArrowStream::of(self).guarded([&](ArrowBatches& rows) { rows.export_schema(out); });
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    return ArrowStream::of(self).guarded([&](ArrowBatches& rows) { rows.next(out); });
  };
  stream->get_last_error = [](ArrowArrayStream* self) {
    const std::string& error = ArrowStream::of(self).last_error;
    return error.empty() ? nullptr : error.c_str();
  };
  stream->release = [](ArrowArrayStream* self) {
    delete &ArrowStream::of(self);
    self->release = nullptr;
  };
}

}  // namespace lakelet::engine
