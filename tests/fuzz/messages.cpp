#include "engine/distributed/messages.h"

#include <xxhash.h>

#include "storage/remote/recording.h"
#include "support/memory_store.h"
#include "targets.h"

namespace lakelet::fuzz {

// The kind of a distributed job's message, and its fields. A recording of the disk cache starts with a digit.
void own_message(std::string_view bytes) {
  using namespace engine::distributed;
  std::string message = "LKLT\1" + std::string(bytes);
  const uint64_t hash = XXH3_64bits(message.data(), message.size());
  message.append(reinterpret_cast<const char*>(&hash), sizeof hash);
  if (bytes.starts_with('s')) return static_cast<void>(decode<ScanTask>(message));
  if (bytes.starts_with('t')) return static_cast<void>(decode<JobTask>(message));
  if (bytes.starts_with('r')) return static_cast<void>(decode<Report>(message));
  remote::RecordingStore replay(std::make_shared<MemoryStore>(), bytes);
  attempt([&] { replay.head("a"); });
  attempt([&] { replay.get("a"); });
  replay.list("a", {});
}

}  // namespace lakelet::fuzz
