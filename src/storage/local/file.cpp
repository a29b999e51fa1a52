#include "storage/local/file.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

#include "model/error.h"
#include "storage/location.h"

namespace lakelet {
namespace {

struct Diagnosis {
  ErrorKind kind;
  std::string_view remedy;
};

Diagnosis diagnose(int error) {
  switch (error) {
    case ENOSPC:
      return {ErrorKind::kUnavailable, "The disk is full: free some space and try again."};
    case EDQUOT:
      return {ErrorKind::kUnavailable, "Free some space or raise the quota, and try again."};
    case EFBIG:
      return {ErrorKind::kUnavailable, "Raise the file size limit (ulimit -f) and try again."};
    case EACCES:
    case EPERM:
      return {ErrorKind::kUnavailable, "Check the permissions of it and of its folders."};
    case EROFS:
      return {ErrorKind::kUnavailable, "Mount it for writing, or write somewhere else."};
    case EMFILE:
    case ENFILE:
      return {ErrorKind::kUnavailable, "Raise the limit on open files (ulimit -n) and try again."};
    case ENOENT:
      return {ErrorKind::kNotFound, "Check the path, and whether something has deleted it."};
    case ENOTDIR:
      return {ErrorKind::kInvalid, "A file stands where a folder is needed: move it, or use another path."};
    case EISDIR:
    case EEXIST:
      return {ErrorKind::kInvalid, "Move what is there, or use another path."};
    case ENAMETOOLONG:
      return {ErrorKind::kInvalid, "Use a shorter name or partition value."};
    default:
      return {ErrorKind::kUnavailable, "Check the disk and try again."};
  }
}

}  // namespace

void fail_system_call(int64_t result, std::string_view action, std::string_view path) {
  const int error = static_cast<int>(-result);
  const auto [kind, remedy] = diagnose(error);
  fail(kind, "Cannot {} '{}': {}. {}", action, path, std::generic_category().message(error), remedy);
}

bool is_missing(int result) { return result == -ENOENT || result == -ENOTDIR || result == -ENAMETOOLONG; }

File& File::operator=(File&& other) noexcept {
  std::swap(calls_, other.calls_);
  std::swap(result_, other.result_);
  return *this;
}

File::~File() {
  if (is_open()) calls_->close(result_);
}

File File::open_folder(SystemCalls& calls, const std::string& folder) {
  return {calls, folder, O_RDONLY | O_DIRECTORY};
}

File File::create(SystemCalls& calls, const std::string& path, int flags, std::string_view folder) {
  File file(calls, path, flags | O_WRONLY);
  // Another process may prune the new folder while it is still empty. An unnamed file then gets EPERM from ext4.
  const auto lacks_folder = [&] { return file.error() == -ENOENT || (flags == O_TMPFILE && file.error() == -EPERM); };
  for (int attempt = 0; attempt < 3 && lacks_folder(); ++attempt) {
    make_folders(calls, std::string(folder));
    file = File(calls, path, flags | O_WRONLY);
  }
  return file;
}

size_t File::read(std::span<char> buffer, int64_t offset, std::string_view path) const {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const int64_t count = calls_->pread(result_, buffer.subspan(filled), offset + static_cast<int64_t>(filled));
    if (count < 0) fail_system_call(count, "read", path);
    if (count == 0) break;
    filled += static_cast<size_t>(count);
  }
  return filled;
}

void File::write(std::string_view bytes, std::string_view path) const {
  while (!bytes.empty()) {
    const int64_t count = calls_->write(result_, bytes);
    if (count < 0) fail_system_call(count, "write", path);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void File::sync(std::string_view path) const {
  if (const int result = calls_->fsync(result_); result < 0) fail_system_call(result, "write", path);
}

struct stat File::status(std::string_view path) const {
  struct stat status{};
  if (const int result = calls_->fstat(result_, status); result < 0) fail_system_call(result, "read", path);
  return status;
}

int File::sync_entries() const {
  if (!is_open()) return result_;
  const int result = calls_->fsync(result_);
  // Some network and FUSE file systems have no way to sync a folder, and say so.
  return result == -EINVAL ? 0 : result;
}

void make_folders(SystemCalls& calls, const std::string& folder) {
  int result = calls.mkdir(folder);
  if (result == -ENOENT && parent_of(folder) != folder) {
    make_folders(calls, std::string(parent_of(folder)));
    result = calls.mkdir(folder);
  }
  // A writer that has just made the folder may not have synced it yet.
  if (result == 0 || result == -EEXIST) result = sync_parent(calls, folder);
  // If its parent has been pruned meanwhile, the caller finds no folder, as if that had happened a moment later.
  if (result < 0 && result != -ENOENT) fail_system_call(result, "create the folder", folder);
}

int sync_parent(SystemCalls& calls, std::string_view path) {
  return File::open_folder(calls, std::string(parent_of(path))).sync_entries();
}

}  // namespace lakelet
