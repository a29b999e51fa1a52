#include "codec/compression.h"

#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <new>
#include <span>

#include "model/error.h"

namespace lakelet {
namespace {

constexpr size_t kMostZlibBytes = std::numeric_limits<uInt>::max();

[[noreturn]] void damaged(std::string_view codec, std::string_view cause) {
  fail(ErrorKind::kCorrupt, "its {} data is damaged: {}", codec, cause);
}

void check_size(size_t size, size_t most_bytes) {
  if (size > most_bytes) fail(ErrorKind::kCorrupt, "it decompresses to more than {} bytes", most_bytes);
}

// Where a stream is decompressed to. Memory follows what has really been decompressed, and never a size that the input
// claims. A large result is only measured at first, so that one past the limit is refused before it takes memory.
class Output {
 public:
  Output(std::string& buffer, size_t stored_bytes, size_t most_bytes)
      : buffer_(buffer), stored_bytes_(stored_bytes), most_bytes_(most_bytes) {}

  std::span<char> room() {
    constexpr size_t kLeastBytes = 4096;
    constexpr size_t kMostUnmeasuredBytes = size_t{64} << 20;
    check_size(size_, most_bytes_);
    if (used_ == buffer_.size() && used_ >= kMostUnmeasuredBytes) used_ = 0;
    if (used_ == buffer_.size())
      buffer_.resize(
          std::min({most_bytes_ + 1, kMostUnmeasuredBytes, std::max({2 * used_, 4 * stored_bytes_, kLeastBytes})}));
    return std::span(buffer_).subspan(used_);
  }

  void add(size_t bytes) {
    used_ += bytes;
    size_ += bytes;
  }

  size_t size() const { return size_; }
  bool is_kept() const { return used_ == size_; }

 private:
  std::string& buffer_;
  size_t stored_bytes_;
  size_t most_bytes_;
  size_t used_ = 0;
  size_t size_ = 0;
};

int window_bits(Packing packing) { return packing == Packing::kGzip ? MAX_WBITS + 16 : -MAX_WBITS; }

z_stream stream_over(std::string_view bytes) {
  if (bytes.size() > kMostZlibBytes / 2) fail(ErrorKind::kUnsupported, "it is too large for zlib");
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  return stream;
}

std::string compress_zlib(Packing packing, std::string_view bytes) {
  constexpr int kMemoryLevel = 8;
  z_stream stream = stream_over(bytes);
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits(packing), kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> ender(&stream, deflateEnd);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  const int status = deflate(&stream, Z_FINISH);
  if (status != Z_STREAM_END) fail(ErrorKind::kInternal, "zlib failed to compress: {}", zError(status));
  out.resize(stream.total_out);
  return out;
}

void decompress_zlib(Packing packing, std::string_view stored, Output& output) {
  const std::string_view name = packing == Packing::kGzip ? "gzip" : "deflate";
  z_stream stream = stream_over(stored);
  if (inflateInit2(&stream, window_bits(packing)) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ender(&stream, inflateEnd);
  while (true) {
    const std::span<char> room = output.room();
    const size_t room_bytes = std::min(room.size(), kMostZlibBytes);
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = static_cast<uInt>(room_bytes);
    const int status = inflate(&stream, Z_NO_FLUSH);
    output.add(room_bytes - stream.avail_out);
    if (status == Z_STREAM_END) {
      // Python's Avro writers leave part of zlib's trailer after a deflate stream. A gzip file may have more members.
      if (packing == Packing::kDeflate || stream.avail_in == 0) return;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      damaged(name, stream.msg != nullptr ? stream.msg : "it ends early");
    }
  }
}

std::string compress_zstd(std::string_view bytes) {
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) fail(ErrorKind::kInternal, "Zstandard failed to compress: {}", ZSTD_getErrorName(size));
  out.resize(size);
  return out;
}

// As a stream, since Java's writers do not record a frame's size.
void decompress_zstd(std::string_view stored, Output& output) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer in{.src = stored.data(), .size = stored.size(), .pos = 0};
  while (true) {
    const std::span<char> room = output.room();
    ZSTD_outBuffer out{.dst = room.data(), .size = room.size(), .pos = 0};
    const size_t pending = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(pending) != 0) damaged("Zstandard", ZSTD_getErrorName(pending));
    output.add(out.pos);
    if (in.pos < in.size) continue;
    if (pending == 0) return;
    if (out.pos < out.size) damaged("Zstandard", "it ends early");
  }
}

size_t decompress_snappy(std::string_view stored, size_t most_bytes, std::string& buffer) {
  constexpr size_t kBestRatio = 22;  // a copy of 64 bytes takes 3
  size_t size = 0;
  if (!snappy::GetUncompressedLength(stored.data(), stored.size(), &size) || size > kBestRatio * stored.size())
    damaged("Snappy", "its length is wrong");
  check_size(size, most_bytes);
  if (buffer.size() < size) buffer.resize(size);
  if (!snappy::RawUncompress(stored.data(), stored.size(), buffer.data())) damaged("Snappy", "it does not decode");
  return size;
}

}  // namespace

std::string compress(Packing packing, std::string_view bytes) {
  if (packing == Packing::kZstd) return compress_zstd(bytes);
  if (packing != Packing::kSnappy) return compress_zlib(packing, bytes);
  std::string out;
  snappy::Compress(bytes.data(), bytes.size(), &out);
  return out;
}

std::string_view decompress(Packing packing, std::string_view stored, size_t most_bytes, std::string& buffer) {
  if (packing == Packing::kSnappy) {
    const size_t size = decompress_snappy(stored, most_bytes, buffer);
    return {buffer.data(), size};
  }
  while (true) {
    Output output(buffer, stored.size(), most_bytes);
    packing == Packing::kZstd ? decompress_zstd(stored, output) : decompress_zlib(packing, stored, output);
    check_size(output.size(), most_bytes);
    if (output.is_kept()) return {buffer.data(), output.size()};
    buffer.assign(output.size() + 1, '\0');
  }
}

std::string gunzip(std::string_view stored, size_t most_bytes) {
  std::string buffer;
  buffer.resize(decompress(Packing::kGzip, stored, most_bytes, buffer).size());
  return buffer;
}

}  // namespace lakelet
