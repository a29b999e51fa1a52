#include "codec/record_file.h"

#include "codec/avro/data_file.h"
#include "codec/orc/data_file.h"
#include "model/error.h"
#include "storage/module.h"

namespace lakelet {
namespace {

// One request for a file of up to this size costs less than several for its pieces.
constexpr int64_t kMostHeldBytes = int64_t{4} << 20;

class HeldObject final : public ObjectReader {
 public:
  explicit HeldObject(ObjectReader& source) : bytes_(static_cast<size_t>(source.size()), '\0') {
    if (!bytes_.empty()) source.read(0, bytes_);
  }

  int64_t size() const override { return static_cast<int64_t>(bytes_.size()); }
  void read(int64_t offset, std::span<char> buffer) override {
    if (offset < 0 || offset > size() || buffer.size() > static_cast<size_t>(size() - offset))
      fail(ErrorKind::kCorrupt, "it ends early");
    bytes_.copy(buffer.data(), buffer.size(), static_cast<size_t>(offset));
  }

 private:
  std::string bytes_;
};

std::unique_ptr<RecordFile> open_orc_file(std::unique_ptr<ObjectReader> source) {
  static const auto entry_point =
      reinterpret_cast<decltype(&lakelet_open_orc_file)>(find_in_module("orc", "lakelet_open_orc_file", "ORC"));
  std::unique_ptr<RecordFile> file;
  entry_point(source, file);
  return file;
}

}  // namespace

std::unique_ptr<RecordFile> open_record_file(std::unique_ptr<ObjectReader> source, FileEncoding encoding) {
  if (source->size() <= kMostHeldBytes) source = std::make_unique<HeldObject>(*source);
  return encoding == FileEncoding::kOrc ? open_orc_file(std::move(source)) : avro::open_data_file(std::move(source));
}

std::unique_ptr<RecordFile> open_record_file(ObjectStore& store, const DataFile& file) {
  if (file.encoding == FileEncoding::kParquet) fail(ErrorKind::kInternal, "{} is not ORC or Avro.", file.path);
  std::unique_ptr<ObjectReader> source =
      store.open(file.path, file.size_bytes > 0 ? std::optional(file.size_bytes) : std::nullopt);
  std::unique_ptr<RecordFile> opened = open_record_file(std::move(source), file.encoding);
  // Nothing else reveals an Avro file that was cut between two blocks.
  if (file.row_count && *file.row_count >= 0 && *file.row_count != opened->rows())
    fail(ErrorKind::kCorrupt, "it holds {} rows, and should hold {}", opened->rows(), *file.row_count);
  return opened;
}

}  // namespace lakelet
