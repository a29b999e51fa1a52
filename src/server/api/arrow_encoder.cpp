#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <utility>

#include "server/api/result_encoder.h"
#include "server/arrow_errors.h"

namespace lakelet::server {
namespace {

class TextSink final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* bytes, int64_t size) override {
    text->append(static_cast<const char*>(bytes), size);
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  std::string* text = nullptr;

 private:
  int64_t position_ = 0;
};

class ArrowEncoder final : public ResultEncoder {
 public:
  explicit ArrowEncoder(Result result) : result_(std::move(result)) {}

  bool append_next(std::string& body) override {
    sink_.text = &body;
    if (!writer_) writer_ = checked(arrow::ipc::MakeStreamWriter(&sink_, open()));
    const std::shared_ptr<arrow::RecordBatch> batch = reader_ ? checked(reader_->Next()) : nullptr;
    check(batch ? writer_->WriteRecordBatch(*batch) : writer_->Close());
    return batch != nullptr;
  }

 private:
  std::shared_ptr<arrow::Schema> open() {
    if (!result_.has_rows()) {
      const auto& effect = result_.effect();
      return arrow::schema(arrow::FieldVector{},
                           effect ? arrow::key_value_metadata({"effect"}, {effect_json(*effect)}) : nullptr);
    }
    ArrowArrayStream stream{};
    result_.export_to(&stream);
    reader_ = checked(arrow::ImportRecordBatchReader(&stream));
    return reader_->schema();
  }

  Result result_;
  TextSink sink_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<ResultEncoder> arrow_encoder(Result result) {
  return std::make_unique<ArrowEncoder>(std::move(result));
}

}  // namespace lakelet::server
