#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/object_store.h"

namespace lakelet::remote {

// A store's requests for writing one object. Destroying it after begin() and before complete() abandons the parts.
class Upload {
 public:
  virtual ~Upload() = default;

  virtual void put_whole(std::string_view bytes) = 0;

  virtual void begin() = 0;
  // Gives the part's receipt. Numbers start at 1. Thread-safe.
  virtual std::string put_part(int number, std::string_view bytes) = 0;
  virtual void complete(const std::vector<std::string>& receipts, int64_t size_bytes) = 0;
};

// Uploads full parts in the background. An object smaller than one part is a single put.
std::unique_ptr<ObjectWriter> write_in_parts(std::string path, std::unique_ptr<Upload> upload);

}  // namespace lakelet::remote
