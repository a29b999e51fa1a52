#include "storage/remote/range_reader.h"

#include <algorithm>
#include <vector>

#include "model/parallel.h"

namespace lakelet::remote {
namespace {

constexpr size_t kPartBytes = size_t{4} << 20;
constexpr size_t kMostThreads = 8;

}  // namespace

size_t RangeReader::requests_for(size_t bytes) { return std::max<size_t>(1, bytes / kPartBytes); }

std::string RangeReader::read_version(int64_t offset, std::span<char> buffer) {
  if (buffer.empty()) return {};
  if (offset < 0) fail_ends_early(path_, -offset);
  std::vector<std::string> versions(requests_for(buffer.size()));
  for_each_in_parallel(versions.size(), kMostThreads, [&](size_t part) {
    const size_t start = buffer.size() * part / versions.size();
    const size_t end = buffer.size() * (part + 1) / versions.size();
    Received received = request(offset + static_cast<int64_t>(start), buffer.subspan(start, end - start));
    if (received.bytes < end - start) fail_ends_early(path_, offset + static_cast<int64_t>(end));
    versions[part] = std::move(received.version);
  });
  return std::ranges::count(versions, versions.front()) == std::ssize(versions) ? versions.front() : "";
}

}  // namespace lakelet::remote
