#include "codec/avro/data_file.h"

#include <algorithm>
#include <utility>

#include "codec/avro/container.h"
#include "codec/avro/row_decoder.h"
#include "codec/file_window.h"
#include "model/error.h"

namespace lakelet::avro {
namespace {

constexpr size_t kPartBytes = size_t{4} << 20;
constexpr size_t kFirstHeaderBytes = size_t{16} << 10;
constexpr size_t kMostHeaderBytes = size_t{64} << 20;

Header read_header(ObjectReader& file) {
  FileWindow window(file);
  for (size_t size = kFirstHeaderBytes; size <= kMostHeaderBytes; size *= 4) {
    if (std::optional<Header> header = parse_header(window.at(0, size))) return std::move(*header);
    if (size >= window.file_bytes()) Decoder::damaged("the file ends inside its header");
  }
  fail(ErrorKind::kCorrupt, "its Avro header takes more than {} bytes", kMostHeaderBytes);
}

struct Part {
  size_t offset = 0;
  size_t bytes = 0;
  int64_t first_row = 0;
};

class PartCursor final : public RecordFile::Cursor {
 public:
  PartCursor(ObjectReader& file, const Header& header, const Part& part, const Node& record,
             const lakelet::Schema& wanted)
      : header_(header),
        rows_(record, wanted),
        window_(file),
        blocks_(window_.at(part.offset, part.bytes)),
        position_(part.first_row) {}

  std::optional<Rows> next() override {
    rows_.clear();
    while (rows_.rows() < kMostRows && !rows_.is_full() && find_record()) {
      rows_.add_row(records_);
      if (--records_left_ == 0) check_block_end();
    }
    if (rows_.rows() == 0) return std::nullopt;
    const int64_t first = std::exchange(position_, position_ + static_cast<int64_t>(rows_.rows()));
    return Rows{.batch = rows_.batch(), .first_position = first};
  }

 private:
  bool find_record() {
    while (records_left_ == 0 && !blocks_.at_end()) {
      const Block block = read_block(blocks_, header_);
      records_ = Decoder(decompress(block, header_.codec, buffer_));
      records_left_ = block.records;
      if (records_left_ == 0) check_block_end();
    }
    return records_left_ > 0;
  }

  void check_block_end() const {
    if (!records_.at_end()) Decoder::damaged("a block holds more than its records");
  }

  const Header& header_;
  RowDecoder rows_;
  FileWindow window_;
  Decoder blocks_;
  std::string buffer_;
  Decoder records_{""};
  int64_t records_left_ = 0;
  int64_t position_;
};

class AvroFile final : public RecordFile {
 public:
  explicit AvroFile(std::unique_ptr<ObjectReader> file)
      : file_(std::move(file)), header_(read_header(*file_)), schema_(header_.schema_json) {
    if (schema_.root().kind != Kind::kRecord) fail(ErrorKind::kCorrupt, "its Avro values are not records");
    find_parts();
  }

  size_t parts() const override { return parts_.size(); }
  int64_t rows() const override { return rows_; }
  lakelet::Schema schema() const override { return {field_of("", schema_.root()).type.children}; }
  bool has_ids() const override { return avro::has_ids(schema_.root()); }
  bool has(const Field& field) const override { return stores(schema_.root(), field); }

  std::unique_ptr<Cursor> read(size_t part, const lakelet::Schema& wanted) const override {
    return std::make_unique<PartCursor>(*file_, header_, parts_.at(part), schema_.root(), wanted);
  }

 private:
  // Small blocks are read through, since a request for each would cost more. Large ones are stepped over.
  void find_parts() {
    FileWindow window(*file_);
    size_t ahead = 0;
    for (size_t offset = header_.size_bytes; offset < window.file_bytes();) {
      const std::string_view start = window.at(offset, BlockPrefix::kMostBytes, ahead);
      Decoder in(start);
      const BlockPrefix prefix = read_block_prefix(in);
      const size_t bytes = start.size() - in.remaining() + prefix.stored_bytes + kSyncBytes;
      if (bytes > window.file_bytes() - offset) Decoder::damaged("the file ends inside a block");
      ahead = bytes < kPartBytes / 2 ? kPartBytes : BlockPrefix::kMostBytes;
      if (window.at(offset + bytes - kSyncBytes, kSyncBytes, ahead) != header_.sync)
        Decoder::damaged("a block does not end in the file's sync marker");

      if (parts_.empty() || parts_.back().bytes >= kPartBytes) parts_.push_back({.offset = offset, .first_row = rows_});
      parts_.back().bytes += bytes;
      rows_ += prefix.records;
      offset += bytes;
    }
  }

  std::unique_ptr<ObjectReader> file_;
  Header header_;
  Schema schema_;
  std::vector<Part> parts_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<RecordFile> open_data_file(std::unique_ptr<ObjectReader> file) {
  return std::make_unique<AvroFile>(std::move(file));
}

}  // namespace lakelet::avro
