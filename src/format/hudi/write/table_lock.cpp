#include "format/hudi/write/table_lock.h"

#include <algorithm>
#include <mutex>

#include "format/hudi/text_parts.h"
#include "format/hudi/write/renewal.h"
#include "format/json_reader.h"
#include "format/json_writer.h"
#include "model/millis.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;

constexpr auto kPatience = 120s;

// Waits with jitter, and a little longer each time.
class Waiting {
 public:
  Waiting(const TableFolder& folder, microseconds shortest, microseconds longest)
      : folder_(folder), environment_(*folder.services.environment), pause_(shortest), longest_(longest) {}

  void pause(const std::string& path) {
    if (!since_) since_ = environment_.now();
    if (environment_.now() - *since_ > kPatience) {
      folder_.refuse(ErrorKind::kUnavailable,
                     "another writer has held its lock for {} seconds. Nothing was changed. Try again, or if that "
                     "writer is dead, delete {}.",
                     kPatience.count(), path);
    }
    environment_.sleep(pause_ + microseconds(environment_.random() % static_cast<uint64_t>(pause_.count())));
    pause_ = std::min(pause_ + (pause_ / 2), longest_);
  }

 private:
  const TableFolder& folder_;
  Environment& environment_;
  microseconds pause_;
  microseconds longest_;
  std::optional<Timestamp> since_;
};

[[noreturn]] void refuse_lost(const TableFolder& folder, const std::string& path) {
  folder.refuse(ErrorKind::kConflict, "another writer took over its lock, {}. Nothing was changed; run it again.",
                path);
}

// For Hudi the lock is held while a file exists. Lakelet's writers first take a lock of the kernel's, which ends with
// its process: so whoever holds that knows that such a file of Lakelet's is a dead writer's.
class FileLock final : public TableLock {
 public:
  explicit FileLock(TableFolder folder)
      : folder_(std::move(folder)), owner_(std::string(kOwnerPrefix) + folder_.services.environment->random_uuid()) {}

  ~FileLock() override {
    for (const std::string& path : held_) {
      ignore_failure([&] {
        if (folder_.store().get(path) == owner_) folder_.remove(path);
      });
    }
    among_lakelets_.reset();
    if (leaves_no_trace_) ignore_failure([&] { folder_.store().remove_empty_folders(folder_.location); });
  }

  void acquire(const Properties& settings) {
    Waiting waiting(folder_, 100us, 4ms);
    const std::string own_path = folder_.meta_path(".locks/table.lakelet");
    while ((among_lakelets_ = folder_.store().try_lock(own_path)) == nullptr) waiting.pause(own_path);

    if (const auto minutes = settings.find("hoodie.write.lock.filesystem.expire"); minutes != settings.end())
      expiry_ = std::chrono::minutes(std::clamp<int64_t>(parse_integer(minutes->second).value_or(0), 0, 1'000'000));
    // The provider has one default folder where a user names it, and another where Hudi chooses it.
    std::vector<std::string> paths = {folder_.meta_path("lock"), folder_.meta_path(".aux/lock")};
    if (const auto chosen = settings.find("hoodie.write.lock.filesystem.path"); chosen != settings.end())
      paths = {child_of(normalize_location(chosen->second), "lock")};
    for (const std::string& path : paths) {
      held_.push_back(path);
      while (!try_take(path)) waiting.pause(path);
    }
  }

  void confirm() override {
    for (const std::string& path : held_) {
      if (folder_.store().get(path) != owner_) refuse_lost(folder_, path);
    }
  }

  void leave_no_trace() override { leaves_no_trace_ = true; }

 private:
  static constexpr std::string_view kOwnerPrefix = "lakelet ";
  static constexpr auto kTornExpiry = 8s;

  // A power cut may leave the file empty, cut short or zeroed, which a live writer's is only for a moment.
  static bool is_torn(std::string_view content) {
    return kOwnerPrefix.starts_with(content.substr(0, content.find_last_not_of('\0') + 1));
  }

  bool try_take(const std::string& path) {
    ObjectStore& store = folder_.store();
    if (store.put_unsynced(path, owner_) == PutOutcome::kWritten) return true;
    const std::optional<ObjectInfo> file = store.head(path);
    const std::optional<std::string> holder = store.get(path);
    if (!file || !holder) return false;
    if (holder == owner_) return true;
    // Writers of several tables may share a folder that was chosen, and then the kernel's lock proves nothing.
    const bool is_dead = holder->starts_with(kOwnerPrefix) && relative_to(folder_.location, path);
    const microseconds age = folder_.services.environment->now() - file->modified;
    if (is_dead || (is_torn(*holder) && age > kTornExpiry) || (expiry_ > 0s && age > expiry_)) folder_.remove(path);
    return false;
  }

  TableFolder folder_;
  std::string owner_;
  microseconds expiry_{};
  std::shared_ptr<void> among_lakelets_;
  std::vector<std::string> held_;
  bool leaves_no_trace_ = false;
};

// One object says who holds the lock and until when. It changes only by conditional puts.
class Lease final : public TableLock {
 public:
  explicit Lease(TableFolder folder)
      : folder_(std::move(folder)),
        path_(folder_.meta_path(".locks/table_lock.json")),
        owner_(folder_.services.environment->random_uuid()) {}

  ~Lease() override {
    renewal_.reset();
    if (valid_until_ != Timestamp{}) ignore_failure([&] { release(); });
  }

  void acquire() {
    Waiting waiting(folder_, 20ms, 300ms);
    while (!try_take()) waiting.pause(path_);
    renewal_ = renew_every(kValidity / 6, [this] {
      const std::scoped_lock lock(mutex_);
      renew();
    });
  }

  void confirm() override {
    const std::scoped_lock lock(mutex_);
    if (valid_until_ - now() < kValidity / 2 && !renew()) refuse_lost(folder_, path_);
  }

  void leave_no_trace() override { leaves_no_trace_ = true; }

 private:
  static constexpr std::chrono::seconds kValidity = 30s;
  static constexpr auto kClockDrift = 500ms;
  static constexpr int kAttempts = 3;

  struct Stored {
    std::string etag{};  // empty if there is no object
    std::string owner{};
    int64_t valid_until_millis = 0;
    bool is_released = true;
  };

  Timestamp now() const { return folder_.services.environment->now(); }

  // The tag comes first, so a put on its condition fails if the content is newer.
  Stored read() const {
    const std::optional<ObjectInfo> file = folder_.store().head(path_);
    const std::optional<std::string> text = file ? folder_.store().get(path_) : std::nullopt;
    Stored stored;
    if (!text) return stored;
    folder_.parse(path_, [&] {
      simdjson::dom::parser parser;
      const json::Value lock = parser.parse(*text).value();
      stored = {file->etag, json::to_text(json::require(lock, "owner")), json::require<int64_t>(lock, "validUntil"),
                json::require<bool>(lock, "expired")};
    });
    return stored;
  }

  PutOutcome write(const std::string& etag, Timestamp valid_until, bool is_released) const {
    JsonWriter json;
    json.begin_object().key("expired").boolean(is_released).key("validUntil").number(to_millis(valid_until));
    const std::string text = json.key("owner").string(owner_).end_object().take();
    return etag.empty() ? folder_.store().put_if_absent(path_, text) : folder_.store().put_if_match(path_, text, etag);
  }

  bool extend(const Stored& stored) {
    const Timestamp until = now() + kValidity;
    if (write(stored.etag, until, false) != PutOutcome::kWritten) return false;
    valid_until_ = until;
    return true;
  }

  bool try_take() {
    const Stored stored = read();
    const bool has_run_out = stored.valid_until_millis < to_millis(now() - kClockDrift);
    return (stored.is_released || has_run_out || stored.owner == owner_) && extend(stored);
  }

  bool renew() {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Stored stored = read();
      if (stored.owner != owner_) return false;
      if (extend(stored)) return true;
    }
    return false;
  }

  void release() const {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Stored stored = read();
      if (stored.owner != owner_ || stored.is_released) return;
      if (leaves_no_trace_ && valid_until_ - now() > kValidity / 2) {
        folder_.remove(path_);
        return;
      }
      if (write(stored.etag, valid_until_, true) == PutOutcome::kWritten) return;
    }
  }

  TableFolder folder_;
  std::string path_;
  std::string owner_;
  std::mutex mutex_;
  Timestamp valid_until_{};
  std::shared_ptr<void> renewal_;
  bool leaves_no_trace_ = false;
};

}  // namespace

std::unique_ptr<TableLock> lock_table(const TableFolder& folder, const Properties& settings) {
  if (is_remote(folder.location)) {
    auto lease = std::make_unique<Lease>(folder);
    lease->acquire();
    return lease;
  }
  auto lock = std::make_unique<FileLock>(folder);
  lock->acquire(settings);
  return lock;
}

}  // namespace lakelet::hudi
