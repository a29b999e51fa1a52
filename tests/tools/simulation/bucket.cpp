#include "simulation/bucket.h"

#include <algorithm>
#include <map>

#include "model/error.h"
#include "simulation/faults.h"
#include "simulation/report.h"
#include "storage/remote/range_reader.h"
#include "support/memory_store.h"

namespace lakelet::simulation {
namespace {

using namespace std::chrono_literals;

class BucketClock final : public Environment {
 public:
  Timestamp now() override { return simulation::now(); }
  uint64_t random() override { return draw(); }
  void sleep(Duration duration) override { wait(duration); }
};

using Put = std::function<PutOutcome(MemoryStore&)>;

// Requests that their clients have given up on, by the time at which they arrive.
std::multimap<Timestamp, Put> late_puts;

MemoryStore& objects() {
  static MemoryStore store(std::make_shared<BucketClock>());
  while (!late_puts.empty() && late_puts.begin()->first <= now()) {
    note("! a late request arrives");
    late_puts.extract(late_puts.begin()).mapped()(store);
  }
  return store;
}

[[noreturn]] void fail_request(const std::string& path) {
  fail(ErrorKind::kUnavailable, "The bucket did not answer for '{}'.", path);
}

MemoryStore& read(std::string_view call, const std::string& path) {
  if (begin_step(call, path, Access::kReads) != Mishap::kNone) fail_request(path);
  return objects();
}

PutOutcome write(std::string_view call, const std::string& path, const Put& put, bool may_be_late = true) {
  const Mishap mishap = begin_step(call, path, Access::kWritesRemotely);
  if (mishap == Mishap::kOutage || (mishap == Mishap::kError && chance(0.5))) fail_request(path);
  if (mishap == Mishap::kError) {
    if (may_be_late && chance(0.5)) late_puts.emplace(now() + up_to(chance(0.5) ? 100ms : 5s), put);
    return PutOutcome::kUnknown;
  }
  const PutOutcome outcome = put(objects());
  end_write();
  if (mishap == Mishap::kNone) return outcome;
  return plant == Plant::kLostReplyAsLoss ? PutOutcome::kRejected : PutOutcome::kUnknown;
}

Put plain_put(const std::string& path, std::string_view bytes) {
  return [path, bytes = std::string(bytes)](MemoryStore& store) {
    store.put(path, bytes);
    return PutOutcome::kWritten;
  };
}

class Download final : public remote::RangeReader {
 public:
  Download(const std::string& path, int64_t size) : RangeReader(path, size), key_(path) {}

 protected:
  Received request(int64_t offset, std::span<char> buffer) override {
    MemoryStore& store = simulation::read("read", key_);
    const std::unique_ptr<ObjectReader> object = store.open(key_, {});
    const auto bytes = static_cast<size_t>(std::clamp<int64_t>(object->size() - offset, 0, std::ssize(buffer)));
    object->read(offset, buffer.first(bytes));
    return {bytes, store.head(key_)->etag};
  }

 private:
  std::string key_;
};

class Upload final : public ObjectWriter {
 public:
  explicit Upload(std::string path) : path_(std::move(path)) {}

  void append(std::string_view bytes) override { bytes_.append(bytes); }
  void finish() override {
    if (write("upload", path_, plain_put(path_, bytes_)) != PutOutcome::kWritten) fail_request(path_);
  }

 private:
  std::string path_;
  std::string bytes_;
};

class BucketClient final : public ObjectStore {
 public:
  std::optional<ObjectInfo> head(const std::string& path) override { return read("head", path).head(path); }
  std::optional<std::string> get(const std::string& path) override { return read("get", path).get(path); }

  std::unique_ptr<ObjectReader> open(const std::string& path, std::optional<int64_t> size_bytes) override {
    return std::make_unique<Download>(path, size_bytes ? *size_bytes : read("head", path).open(path, {})->size());
  }

  std::vector<ObjectInfo> list(const std::string& folder, const ListOptions& options) override {
    return read("list", folder).list(folder, options);
  }

  std::unique_ptr<ObjectWriter> create(const std::string& path) override { return std::make_unique<Upload>(path); }

  void put(const std::string& path, std::string_view bytes) override {
    if (write("put", path, plain_put(path, bytes)) != PutOutcome::kWritten)
      fail(ErrorKind::kOutcomeUnknown, "The bucket may or may not have stored '{}'.", path);
  }

  PutOutcome put_if_absent(const std::string& path, std::string_view bytes) override {
    if (plant == Plant::kOverwritingPut) return write("put", path, plain_put(path, bytes));
    return write("put_if_absent", path,
                 [path, bytes = std::string(bytes)](MemoryStore& store) { return store.put_if_absent(path, bytes); });
  }

  PutOutcome put_if_match(const std::string& path, std::string_view bytes, const std::string& etag) override {
    return write("put_if_match", path, [path, etag, bytes = std::string(bytes)](MemoryStore& store) {
      return store.put_if_match(path, bytes, etag);
    });
  }

  // A bucket deletes a batch in any order.
  void remove(std::span<const std::string> paths) override {
    std::vector<std::string> left(paths.begin(), paths.end());
    for (; !left.empty(); left.pop_back()) {
      std::swap(left.back(), left[below(std::ssize(left))]);
      const Put remove_last = [&](MemoryStore& store) {
        store.remove({&left.back(), 1});
        return PutOutcome::kWritten;
      };
      if (write("delete", left.back(), remove_last, false) != PutOutcome::kWritten) fail_request(left.back());
    }
  }

  void remove_folder(const std::string& folder) override {
    std::vector<std::string> paths;
    for (ObjectInfo& object : list(folder, {.recursive = true})) paths.push_back(std::move(object.path));
    remove(paths);
  }
};

}  // namespace

std::shared_ptr<ObjectStore> open_bucket() { return std::make_shared<BucketClient>(); }

}  // namespace lakelet::simulation
