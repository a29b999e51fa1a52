#include "storage/local/local_store.h"

#include <fcntl.h>

#include <cerrno>
#include <mutex>
#include <set>
#include <utility>

#include "model/error.h"
#include "model/format_text.h"
#include "storage/local/file.h"
#include "storage/local/file_writer.h"
#include "storage/local/folder.h"
#include "storage/local/transient_files.h"
#include "storage/location.h"

namespace lakelet {
namespace {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
constexpr int kReadFlags = O_RDONLY | O_NONBLOCK;

class FileReader final : public ObjectReader {
 public:
  FileReader(std::shared_ptr<SystemCalls> calls, std::string path, std::optional<int64_t> size_bytes)
      : calls_(std::move(calls)), path_(std::move(path)), file_(*calls_, path_, kReadFlags) {
    if (!file_.is_open()) fail_system_call(is_missing(file_.error()) ? -ENOENT : file_.error(), "read", path_);
    size_ = size_bytes ? *size_bytes : file_.status(path_).st_size;
  }

  int64_t size() const override { return size_; }

  void read(int64_t offset, std::span<char> buffer) override {
    if (file_.read(buffer, offset, path_) < buffer.size()) fail_ends_early(path_, offset + std::ssize(buffer));
  }

 private:
  std::shared_ptr<SystemCalls> calls_;
  std::string path_;
  File file_;
  int64_t size_ = 0;
};

// Unlinks a path when it goes out of scope, unless it was released.
class TemporaryName {
 public:
  TemporaryName(SystemCalls& calls, std::string path) : calls_(calls), path_(std::move(path)) {}
  TemporaryName(TemporaryName&& other) noexcept : calls_(other.calls_), path_(std::exchange(other.path_, {})) {}
  ~TemporaryName() {
    if (!path_.empty()) calls_.unlink(path_);
  }

  const std::string& path() const { return path_; }
  void release() { path_.clear(); }

 private:
  SystemCalls& calls_;
  std::string path_;
};

class LocalStore final : public ObjectStore {
 public:
  LocalStore(std::shared_ptr<Environment> environment, std::shared_ptr<SystemCalls> calls)
      : environment_(std::move(environment)), calls_(std::move(calls)) {}

  std::optional<ObjectInfo> head(const std::string& path) override {
    struct stat status{};
    const int result = calls_->fstatat(AT_FDCWD, path, status, 0);
    if (result < 0 && !is_missing(result)) fail_system_call(result, "inspect", path);
    if (result < 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return describe_file(path, status);
  }

  std::optional<std::string> get(const std::string& path) override {
    sync_if_in_doubt(path);
    const File file(*calls_, path, kReadFlags);
    if (is_missing(file.error())) return std::nullopt;
    if (!file.is_open()) fail_system_call(file.error(), "read", path);
    const struct stat status = file.status(path);
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    std::string bytes(static_cast<size_t>(status.st_size), '\0');
    bytes.resize(file.read(bytes, 0, path));
    return bytes;
  }

  std::unique_ptr<ObjectReader> open(const std::string& path, std::optional<int64_t> size_bytes) override {
    return std::make_unique<FileReader>(calls_, path, size_bytes);
  }

  std::vector<ObjectInfo> list(const std::string& folder, const ListOptions& options) override {
    return list_folder(*calls_, folder, options);
  }

  std::unique_ptr<ObjectWriter> create(const std::string& path) override { return create_local_file(calls_, path); }

  void put(const std::string& path, std::string_view bytes) override {
    if (replace(path, bytes, nullptr) == PutOutcome::kUnknown) fail_not_durable(path);
  }

  PutOutcome put_if_absent(const std::string& path, std::string_view bytes) override {
    int result = link_from_unnamed_file(path, bytes);
    // An unnamed file does not keep its folder from being pruned.
    if (result == -ENOENT) result = link_from_unnamed_file(path, bytes);
    if (result == -EOPNOTSUPP) result = link_from_temporary_file(path, bytes);
    if (result == -EEXIST) return PutOutcome::kRejected;
    if (may_have_happened(result)) return leave_in_doubt(path);
    if (result == -EPERM || result == -EOPNOTSUPP) {
      fail(ErrorKind::kUnsupported,
           "Cannot write '{}': its file system has no hard links, which an atomic commit needs. Use another one.",
           path);
    }
    if (result < 0) fail_system_call(result, "write", path);
    return sync_parent(*calls_, path) == 0 ? PutOutcome::kWritten : leave_in_doubt(path);
  }

  PutOutcome put_if_match(const std::string& path, std::string_view bytes, const std::string& etag) override {
    return has_etag(path, etag) ? replace(path, bytes, &etag) : PutOutcome::kRejected;
  }

  PutOutcome put_unsynced(const std::string& path, std::string_view bytes) override {
    const int result = transient_.write(*calls_, path, bytes);
    if (result == -EOPNOTSUPP || result == -ENOENT) return put_if_absent(path, bytes);
    if (result == -EEXIST) return PutOutcome::kRejected;
    if (may_have_happened(result)) return PutOutcome::kUnknown;
    if (result < 0) fail_system_call(result, "write", path);
    return PutOutcome::kWritten;
  }

  std::shared_ptr<void> try_lock(const std::string& path) override { return try_lock_file(calls_, path); }

  void remove(std::span<const std::string> paths) override {
    if (paths.size() == 1 && transient_.forget(paths.front()) && calls_->unlink(paths.front()) == 0) return;
    while (!paths.empty()) {
      const std::string_view folder = parent_of(paths.front());
      size_t count = 1;
      while (count < paths.size() && parent_of(paths[count]) == folder) ++count;
      remove_from(std::string(folder), paths.first(count));
      paths = paths.subspan(count);
    }
  }

  void remove_folder(const std::string& folder) override {
    remove_tree(*calls_, folder);
    if (transient_.forget(folder)) return;
    const int result = sync_parent(*calls_, folder);
    if (result < 0 && !is_missing(result)) fail_system_call(result, "delete", folder);
  }

  void remove_empty_folders(const std::string& folder) override {
    if (prune_tree(*calls_, folder)) sync_parent(*calls_, folder);
  }

  bool rename_folder(const std::string& from, const std::string& to) override {
    struct stat status{};
    if (calls_->fstatat(AT_FDCWD, to, status, AT_SYMLINK_NOFOLLOW) == 0) return false;
    int result = calls_->rename(from, to);
    if (result == -ENOENT && calls_->fstatat(AT_FDCWD, from, status, AT_SYMLINK_NOFOLLOW) == 0) {
      make_folders(*calls_, std::string(parent_of(to)));
      result = calls_->rename(from, to);
    }
    // rename() replaces no folder that has come to hold something since the check.
    if (result == -EEXIST || result == -ENOTEMPTY || result == -EISDIR) return false;
    if (result < 0) fail_system_call(result, "rename", from);
    if (sync_parent(*calls_, to) < 0) fail_not_durable(to);
    if (parent_of(from) != parent_of(to) && sync_parent(*calls_, from) < 0) fail_not_durable(to);
    return true;
  }

 private:
  // A network file system can fail a call that its server carried out.
  static bool may_have_happened(int result) { return result == -EIO || result == -ETIMEDOUT; }

  [[noreturn]] static void fail_not_durable(const std::string& path) {
    fail(ErrorKind::kOutcomeUnknown, "The disk failed while '{}' was being saved. Check the disk, then what it holds.",
         path);
  }

  PutOutcome leave_in_doubt(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    in_doubt_.insert(path);
    return PutOutcome::kUnknown;
  }

  // A writer that finds its bytes after an unknown outcome reports success, so their name must be durable by then.
  void sync_if_in_doubt(const std::string& path) {
    std::unique_lock lock(mutex_);
    if (!in_doubt_.contains(path)) return;
    lock.unlock();
    const int result = sync_parent(*calls_, path);
    if (result < 0 && !is_missing(result)) fail_system_call(result, "sync", path);
    lock.lock();
    in_doubt_.erase(path);
  }

  bool has_etag(const std::string& path, const std::string& etag) {
    const std::optional<ObjectInfo> current = head(path);
    return current && current->etag == etag;
  }

  // Leaves nothing behind even if the process is killed.
  int link_from_unnamed_file(const std::string& path, std::string_view bytes) {
    const std::string folder(parent_of(path));
    const File file = File::create(*calls_, folder, O_TMPFILE, folder);
    if (file.error() == -EOPNOTSUPP || file.error() == -EISDIR || file.error() == -EINVAL) return -EOPNOTSUPP;
    if (!file.is_open()) fail_system_call(file.error(), "write", path);
    file.write(bytes, path);
    file.sync(path);
    return calls_->link_unnamed(file.descriptor(), path);
  }

  int link_from_temporary_file(const std::string& path, std::string_view bytes) {
    const TemporaryName temporary = write_temporary(path, bytes);
    const int result = calls_->link(temporary.path(), path);
    // NFS answers a link that it had to send twice with EEXIST.
    struct stat status{};
    const bool is_linked =
        result == -EEXIST && calls_->fstatat(AT_FDCWD, temporary.path(), status, 0) == 0 && status.st_nlink > 1;
    return is_linked ? 0 : result;
  }

  TemporaryName write_temporary(const std::string& path, std::string_view bytes) {
    const std::string_view folder = parent_of(path);
    const std::string name = child_of(folder, format_text("{}{:016x}", kTemporaryPrefix, environment_->random()));
    const File file = File::create(*calls_, name, O_CREAT | O_EXCL, folder);
    if (!file.is_open()) fail_system_call(file.error(), "write", path);
    TemporaryName temporary(*calls_, name);
    file.write(bytes, path);
    // Inode numbers are reused at once, so only the time tells two quick replacements' etags apart.
    calls_->touch(file.descriptor());
    file.sync(path);
    return temporary;
  }

  // The folder's lock keeps other replacements and removals from coming between the comparison and the rename.
  PutOutcome replace(const std::string& path, std::string_view bytes, const std::string* etag) {
    TemporaryName temporary = write_temporary(path, bytes);
    const File folder = File::open_folder(*calls_, std::string(parent_of(path)));
    const int locked = folder.is_open() ? calls_->flock(folder.descriptor()) : folder.error();
    if (etag != nullptr) {
      if (locked < 0) fail_system_call(locked, "lock the folder of", path);
      if (!has_etag(path, *etag)) return PutOutcome::kRejected;
    }
    const int result = calls_->rename(temporary.path(), path);
    if (may_have_happened(result)) return leave_in_doubt(path);
    if (result < 0) fail_system_call(result, "write", path);
    temporary.release();
    return folder.sync_entries() == 0 ? PutOutcome::kWritten : leave_in_doubt(path);
  }

  void remove_from(const std::string& folder_path, std::span<const std::string> paths) {
    const File folder = File::open_folder(*calls_, folder_path);
    if (is_missing(folder.error())) return;
    if (!folder.is_open()) fail_system_call(folder.error(), "delete", paths.front());
    // Where it cannot be locked, put_if_match() fails, so there is nothing to exclude.
    calls_->flock(folder.descriptor());
    for (const std::string& path : paths) {
      const int result = calls_->unlink(path);
      if (result < 0 && !is_missing(result) && result != -EISDIR) fail_system_call(result, "delete", path);
    }
    if (const int result = folder.sync_entries(); result < 0) fail_system_call(result, "delete from", folder_path);
  }

  std::shared_ptr<Environment> environment_;
  std::shared_ptr<SystemCalls> calls_;
  TransientFiles transient_;
  std::mutex mutex_;
  std::set<std::string> in_doubt_;
};

}  // namespace

std::shared_ptr<ObjectStore> open_local_store(std::shared_ptr<Environment> environment,
                                              std::shared_ptr<SystemCalls> calls) {
  return std::make_shared<LocalStore>(std::move(environment), std::move(calls));
}

}  // namespace lakelet
