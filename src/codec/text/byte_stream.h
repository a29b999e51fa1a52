#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "storage/object_store.h"

namespace lakelet::text {

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Appends some bytes. False at the end, which a file that was cut short does not reach: it throws kInvalid.
  virtual bool read(std::string& bytes) = 0;
};

// Whether a file that starts so is compressed with gzip or zstd.
bool is_packed(std::string_view start);

// The file's bytes, unpacked if they are compressed.
std::unique_ptr<ByteStream> open_unpacked(std::unique_ptr<ObjectReader> file);

// The text of `bytes` in UTF-8, without a byte order mark. An empty `encoding` stands for UTF-8, UTF-16 or UTF-32, or
// else Windows-1252. Bytes that are wrong in a UTF-8 file pass as they are. `on_guess` hears of Windows-1252.
std::unique_ptr<ByteStream> open_decoded(std::unique_ptr<ByteStream> bytes, std::string encoding,
                                         std::string encoding_option, std::function<void()> on_guess);

}  // namespace lakelet::text
