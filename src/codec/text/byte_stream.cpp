#include "codec/text/byte_stream.h"

#include <iconv.h>
#include <simdjson.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>

#include "codec/compression.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::text {
namespace {

using namespace std::string_view_literals;

constexpr size_t kFirstReadBytes = size_t{256} << 10;
constexpr size_t kMostReadBytes = size_t{4} << 20;
constexpr size_t kUnpackedBytes = size_t{256} << 10;

bool is_zstd(std::string_view start) {
  return start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18");  // or a skippable frame
}

class FileBytes final : public ByteStream {
 public:
  explicit FileBytes(std::unique_ptr<ObjectReader> file) : file_(std::move(file)) {}

  bool read(std::string& bytes) override {
    // Reads grow, since a look at the start should be cheap, and a remote file should take few requests.
    const size_t size =
        std::min(std::clamp(offset_, kFirstReadBytes, kMostReadBytes), static_cast<size_t>(file_->size()) - offset_);
    if (size == 0) return false;
    bytes.resize(bytes.size() + size);
    file_->read(static_cast<int64_t>(offset_), std::span(bytes).last(size));
    offset_ += size;
    return true;
  }

 private:
  std::unique_ptr<ObjectReader> file_;
  size_t offset_ = 0;
};

// A file may hold several compressed frames, one after the other.
class Unpacker : public ByteStream {
 public:
  explicit Unpacker(std::unique_ptr<ObjectReader> file) : file_(std::move(file)) {}

  bool read(std::string& bytes) final {
    const size_t start = bytes.size();
    bytes.resize(start + kUnpackedBytes);
    std::span<char> room = std::span(bytes).subspan(start);
    while (!room.empty()) {
      if (rest_.empty()) {
        packed_.clear();
        file_.read(packed_);
        rest_ = packed_;
      }
      const bool has_input = !rest_.empty();
      if (!has_input && is_between_frames_) break;
      const size_t room_before = room.size();
      is_between_frames_ = unpack(rest_, room);
      if (!has_input && !is_between_frames_ && room.size() == room_before)
        fail(ErrorKind::kInvalid, "its compressed data ends early. Copy the file again");
    }
    bytes.resize(bytes.size() - room.size());
    return bytes.size() > start;
  }

 protected:
  [[noreturn]] static void fail_damaged(const char* cause) {
    fail(ErrorKind::kInvalid, "its compressed data is damaged ({}). Copy the file again",
         cause != nullptr ? cause : "no cause given");
  }

 private:
  // Takes from the start of both. True at the end of a frame.
  virtual bool unpack(std::string_view& input, std::span<char>& room) = 0;

  FileBytes file_;
  std::string packed_;
  std::string_view rest_;
  bool is_between_frames_ = false;
};

class GzipBytes final : public Unpacker {
 public:
  explicit GzipBytes(std::unique_ptr<ObjectReader> file) : Unpacker(std::move(file)) {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  GzipBytes(const GzipBytes&) = delete;
  GzipBytes& operator=(const GzipBytes&) = delete;
  ~GzipBytes() override { inflateEnd(&stream_); }

 private:
  bool unpack(std::string_view& input, std::span<char>& room) override {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = static_cast<uInt>(room.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) fail_damaged(stream_.msg);
    input.remove_prefix(input.size() - stream_.avail_in);
    room = room.last(stream_.avail_out);
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return status == Z_STREAM_END;
  }

  z_stream stream_{};
};

class ZstdBytes final : public Unpacker {
 public:
  using Unpacker::Unpacker;

 private:
  bool unpack(std::string_view& input, std::span<char>& room) override {
    ZSTD_inBuffer in{.src = input.data(), .size = input.size(), .pos = 0};
    ZSTD_outBuffer out{.dst = room.data(), .size = room.size(), .pos = 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) fail_damaged(ZSTD_getErrorName(status));
    input.remove_prefix(in.pos);
    room = room.subspan(out.pos);
    return status == 0;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

bool is_high(char byte) { return (byte & 0x80) != 0; }

// Of the Unicode encodings that announce themselves, by a mark or by the zeros in their first letters.
std::string announced_encoding(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) return "UTF-8";
  const auto has_three_zeros_from = [&](size_t first) {
    return start.size() >= 8 && start.substr(first, 3) == "\0\0\0"sv && start.substr(first + 4, 3) == "\0\0\0"sv &&
           start[(first + 3) % 4] != 0;
  };
  if (start.starts_with("\xff\xfe\0\0"sv) || has_three_zeros_from(1)) return "UTF-32LE";
  if (start.starts_with("\0\0\xfe\xff"sv) || has_three_zeros_from(0)) return "UTF-32BE";
  const auto has_zeros_from = [&](size_t first) {
    return start.size() >= 4 && start[first] == 0 && start[first + 2] == 0 && start[1 - first] != 0;
  };
  if (start.starts_with("\xff\xfe") || has_zeros_from(1)) return "UTF-16LE";
  return start.starts_with("\xfe\xff") || has_zeros_from(0) ? "UTF-16BE" : "";
}

class DecodedText final : public ByteStream {
 public:
  DecodedText(std::unique_ptr<ByteStream> bytes, std::string encoding, std::string option,
              std::function<void()> on_guess)
      : bytes_(std::move(bytes)),
        encoding_(std::move(encoding)),
        option_(std::move(option)),
        on_guess_(std::move(on_guess)) {}

  bool read(std::string& text) override {
    const size_t start = text.size();
    if (!bytes_->read(text)) {
      if (!unconverted_.empty()) fail_wrong_bytes();
      return false;
    }
    const bool is_first = !std::exchange(has_started_, true);
    if (is_first) begin(std::string_view(text).substr(start));
    if (encoding_.empty()) guess(text, start);
    if (converter_) convert(text, start);
    if (is_first && text.compare(start, 3, "\xef\xbb\xbf") == 0) text.erase(start, 3);
    return true;
  }

 private:
  void begin(std::string_view start) {
    const std::string announced = announced_encoding(start);
    const std::string given = to_lower(encoding_);
    const bool leaves_order_open = given == "utf-16" || given == "utf16";
    if (!announced.empty() && (given.empty() || leaves_order_open)) encoding_ = announced;
    if (given == "latin-1") encoding_ = "LATIN1";
    if (!encoding_.empty() && !equals_ignoring_case(encoding_, "utf-8") && given != "utf8") open_converter();
  }

  // The first letters outside ASCII decide.
  void guess(std::string& text, size_t start) {
    char all_bits = 0;
    for (const char byte : std::string_view(text).substr(start)) all_bits |= byte;
    if (!is_high(all_bits)) return;
    if (is_high(text.back())) bytes_->read(text);
    const std::string_view part = std::string_view(text).substr(start);
    size_t longest_run = 0;
    for (auto run = std::ranges::find_if(part, is_high); run != part.end();) {
      const auto end = std::find_if_not(run, part.end(), is_high);
      if (simdjson::validate_utf8(std::string_view(run, end))) {
        encoding_ = "UTF-8";
        return;
      }
      longest_run = std::max(longest_run, static_cast<size_t>(end - run));
      run = std::find_if(end, part.end(), is_high);
    }
    // Western words have few such letters in a row. Russian, Greek and Chinese ones have nothing else.
    if (longest_run > 3)
      fail(ErrorKind::kInvalid, "it is neither Unicode nor Windows-1252. Name its encoding with {}", option_);
    encoding_ = "WINDOWS-1252";
    open_converter();
    on_guess_();
  }

  void open_converter() {
    iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1)
      fail(ErrorKind::kInvalid, "the encoding '{}' is unknown. Give one that iconv knows with {}", encoding_, option_);
    converter_.reset(converter);
  }

  void convert(std::string& text, size_t start) {
    unconverted_.append(text, start);
    text.resize(start + 4 * unconverted_.size());
    char* input = unconverted_.data();
    char* output = text.data() + start;
    size_t input_left = unconverted_.size();
    size_t room = text.size() - start;
    const size_t status = iconv(converter_.get(), &input, &input_left, &output, &room);
    if (status == static_cast<size_t>(-1) && errno != EINVAL) fail_wrong_bytes();
    text.resize(text.size() - room);
    unconverted_.erase(0, unconverted_.size() - input_left);
  }

  [[noreturn]] void fail_wrong_bytes() const {
    fail(ErrorKind::kInvalid, "it has bytes that are not {} text. Name its encoding with {}", encoding_, option_);
  }

  std::unique_ptr<ByteStream> bytes_;
  std::string encoding_;  // empty while all was ASCII
  std::string option_;
  std::function<void()> on_guess_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unconverted_;
  bool has_started_ = false;
};

}  // namespace

bool is_packed(std::string_view start) { return is_gzip(start) || is_zstd(start); }

std::unique_ptr<ByteStream> open_unpacked(std::unique_ptr<ObjectReader> file) {
  std::string start(static_cast<size_t>(std::min<int64_t>(file->size(), 4)), '\0');
  if (!start.empty()) file->read(0, start);
  if (is_gzip(start)) return std::make_unique<GzipBytes>(std::move(file));
  if (is_zstd(start)) return std::make_unique<ZstdBytes>(std::move(file));
  return std::make_unique<FileBytes>(std::move(file));
}

std::unique_ptr<ByteStream> open_decoded(std::unique_ptr<ByteStream> bytes, std::string encoding,
                                         std::string encoding_option, std::function<void()> on_guess) {
  return std::make_unique<DecodedText>(std::move(bytes), std::move(encoding), std::move(encoding_option),
                                       std::move(on_guess));
}

}  // namespace lakelet::text
