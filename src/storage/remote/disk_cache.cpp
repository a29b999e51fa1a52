#include "storage/remote/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>
#include <thread>
#include <vector>

#include "model/error.h"
#include "storage/location.h"

// <root>/<hash of the path>/<hash of the label> holds a range or note: its label, a checksum of its bytes, and the
// bytes. Its modification time is its last use. Nothing is synced, since a torn file fails its checksum.
namespace lakelet::remote {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kFormatVersion = 1;
constexpr int64_t kBlockBytes = 4096;
constexpr auto kLongestDisuse = 7 * 24h;
constexpr auto kTimeBetweenSweeps = 24h;
constexpr int kTriesToLock = 50;

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags) : number_(::open(path.c_str(), flags | O_CLOEXEC, 0600)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

std::string name_of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return format_text("{:016x}{:016x}", hash.high64, hash.low64);
}

// It is compared whole, so a collision of names is only a miss.
std::string label_of(const DiskCache::Key& key, size_t bytes) {
  return format_text("lakelet range {}\n{} {} {} {}\n{}\n{}\n", kFormatVersion, key.offset, bytes, key.path.size(),
                     key.version.size(), key.path, key.version);
}

std::string note_label_of(std::string_view path) { return format_text("lakelet note {}\n{}\n", kFormatVersion, path); }

// In whole blocks, and one more for its folder.
int64_t space_for(int64_t file_bytes) { return (((file_bytes + kBlockBytes - 1) / kBlockBytes) + 1) * kBlockBytes; }

}  // namespace

// The space in use, in a file whose lock every writer holds. It may count too much, which only brings a sweep forward.
class DiskCache::Ledger {
 public:
  struct Entry {
    int64_t bytes = -1;  // negative if it is not known
    Timestamp swept{};
  };

  // A process that is stopped while it has the lock must not stop the others, so this gives up.
  explicit Ledger(const std::string& root) : file_(child_of(root, "usage"), O_RDWR | O_CREAT) {
    for (int tries = 0; file_.number() >= 0 && tries < kTriesToLock; ++tries) {
      is_locked_ = ::flock(file_.number(), LOCK_EX | LOCK_NB) == 0;
      if (is_locked_ || errno != EWOULDBLOCK) break;
      std::this_thread::sleep_for(1ms);
    }
    Stored stored{};
    if (is_locked_ && ::pread(file_.number(), &stored, sizeof stored, 0) == sizeof stored &&
        stored.checksum == XXH3_64bits(&stored.entry, sizeof(Entry))) {
      entry = stored.entry;
    }
  }
  // Closing would leave the lock with a child that was forked meanwhile.
  ~Ledger() {
    if (is_locked_) ::flock(file_.number(), LOCK_UN);
  }

  bool is_locked() const { return is_locked_; }
  bool save() const {
    const Stored stored{.entry = entry, .checksum = XXH3_64bits(&entry, sizeof entry)};
    return ::pwrite(file_.number(), &stored, sizeof stored, 0) == sizeof stored;
  }

  Entry entry;

 private:
  struct Stored {
    Entry entry;
    uint64_t checksum;
  };

  Descriptor file_;
  bool is_locked_ = false;
};

DiskCache::DiskCache(const std::string& folder, int64_t limit_bytes, std::shared_ptr<Environment> environment)
    : root_(child_of(folder, format_text("ranges-v{}", kFormatVersion))),
      limit_(limit_bytes),
      environment_(std::move(environment)) {
  std::error_code error;
  fs::create_directories(folder, error);
  struct stat status{};
  if (!error && ((::mkdir(root_.c_str(), 0700) != 0 && errno != EEXIST) || ::lstat(root_.c_str(), &status) != 0))
    error.assign(errno, std::generic_category());
  if (error)
    fail(ErrorKind::kInvalid, "Cannot make the cache '{}': {}. Check LAKELET_CACHE_DIR.", root_, error.message());
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & 077) != 0) {
    fail(ErrorKind::kInvalid,
         "The cache '{}' must be a folder that only this user can open. Delete it, or choose another "
         "LAKELET_CACHE_DIR.",
         root_);
  }
  if (Ledger ledger(root_); ledger.is_locked()) {
    make_room(ledger, 0);
    ledger.save();
  }
}

bool DiskCache::read(const Key& key, std::span<char> buffer) const {
  const std::string label = label_of(key, buffer.size());
  const Descriptor file(child_of(folder_of(key.path), name_of(label)), O_RDONLY);
  return file.number() >= 0 && read_file(file.number(), label, buffer);
}

void DiskCache::write(const Key& key, std::string_view bytes) {
  write_file(key.path, label_of(key, bytes.size()), bytes);
}

std::optional<std::string> DiskCache::read_note(std::string_view path) const {
  const std::string label = note_label_of(path);
  const Descriptor file(child_of(folder_of(path), name_of(label)), O_RDONLY);
  struct stat status{};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) return std::nullopt;
  const int64_t size = status.st_size - std::ssize(label) - int64_t{sizeof(uint64_t)};
  if (size < 0 || size > limit_) return std::nullopt;
  std::string bytes(static_cast<size_t>(size), '\0');
  return read_file(file.number(), label, bytes) ? std::optional(std::move(bytes)) : std::nullopt;
}

void DiskCache::write_note(std::string_view path, std::string_view bytes) {
  write_file(path, note_label_of(path), bytes);
}

bool DiskCache::read_file(int descriptor, const std::string& label, std::span<char> buffer) const {
  std::string stored_label(label.size(), '\0');
  uint64_t checksum = 0;
  const std::array<iovec, 3> parts{
      {{stored_label.data(), stored_label.size()}, {&checksum, sizeof checksum}, {buffer.data(), buffer.size()}}};
  const bool is_sound =
      std::cmp_equal(::readv(descriptor, parts.data(), parts.size()), label.size() + sizeof checksum + buffer.size()) &&
      stored_label == label && checksum == XXH3_64bits(buffer.data(), buffer.size());
  if (is_sound) mark_used(descriptor);
  return is_sound;
}

void DiskCache::write_file(std::string_view object, std::string label, std::string_view bytes) {
  uint64_t checksum = XXH3_64bits(bytes.data(), bytes.size());
  const auto file_bytes = static_cast<int64_t>(label.size() + sizeof checksum + bytes.size());
  if (space_for(file_bytes) > limit_ / 2) return;
  const std::string folder = folder_of(object);
  const std::string path = child_of(folder, name_of(label));

  const std::scoped_lock lock(mutex_);
  Ledger ledger(root_);
  if (!ledger.is_locked()) return;
  make_room(ledger, space_for(file_bytes));
  ledger.entry.bytes += space_for(file_bytes);
  if (!ledger.save() || ledger.entry.bytes > limit_) return;
  ::mkdir(folder.c_str(), 0700);
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC);
  const std::array<iovec, 3> parts{
      {{label.data(), label.size()}, {&checksum, sizeof checksum}, {const_cast<char*>(bytes.data()), bytes.size()}}};
  if (::writev(file.number(), parts.data(), parts.size()) == file_bytes) {
    mark_used(file.number());
  } else {
    ::unlink(path.c_str());
  }
}

bool DiskCache::knows(std::string_view path) const { return ::access(folder_of(path).c_str(), F_OK) == 0; }

void DiskCache::erase(std::string_view path) const {
  std::error_code ignored;
  fs::remove_all(folder_of(path), ignored);
}

std::string DiskCache::folder_of(std::string_view path) const { return child_of(root_, name_of(path)); }

void DiskCache::make_room(Ledger& ledger, int64_t bytes) const {
  const Timestamp now = environment_->now();
  Ledger::Entry& entry = ledger.entry;
  if (entry.bytes >= 0 && entry.bytes + bytes <= limit_ && now < entry.swept + kTimeBetweenSweeps) return;
  // It frees more than is needed, since it looks at every file.
  entry = {.bytes = sweep(limit_ - (limit_ / 8) - bytes), .swept = now};
}

// Deletes the ranges that are long unused, and the least recently used that do not fit. Gives the space of the others.
int64_t DiskCache::sweep(int64_t room_bytes) const {
  struct Range {
    std::string path;
    int64_t space;
    Timestamp used;
  };
  std::vector<Range> ranges;
  int64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator folder(root_, error), end; folder != end; folder.increment(error)) {
    for (fs::directory_iterator file(folder->path(), error); file != end; file.increment(error)) {
      struct stat status{};
      if (::lstat(file->path().c_str(), &status) != 0) continue;
      const auto used = std::chrono::seconds(status.st_mtim.tv_sec) + (status.st_mtim.tv_nsec / 1000 * 1us);
      ranges.push_back({.path = file->path().string(), .space = space_for(status.st_size), .used = Timestamp(used)});
      total += ranges.back().space;
    }
    ::rmdir(folder->path().c_str());
  }
  std::ranges::sort(ranges, {}, &Range::used);
  const Timestamp oldest = environment_->now() - kLongestDisuse;
  for (const Range& range : ranges) {
    if (total <= room_bytes && range.used >= oldest) break;
    if (::unlink(range.path.c_str()) == 0 || errno == ENOENT) total -= range.space;
    ::rmdir(std::string(parent_of(range.path)).c_str());
  }
  return total;
}

void DiskCache::mark_used(int descriptor) const {
  const int64_t micros = environment_->now().time_since_epoch().count();
  const timespec now{.tv_sec = micros / 1'000'000, .tv_nsec = micros % 1'000'000 * 1000};
  ::futimens(descriptor, std::array{now, now}.data());
}

}  // namespace lakelet::remote
