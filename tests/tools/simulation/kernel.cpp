#include "simulation/kernel.h"

#include <dirent.h>
#include <fcntl.h>

#include <cerrno>

#include "simulation/disk.h"
#include "simulation/faults.h"
#include "simulation/report.h"
#include "storage/location.h"

namespace lakelet::simulation {
namespace {

struct OpenFile {
  NodePtr node;
  std::string path;
  const Process* owner;
};

std::map<int, OpenFile> open_files;
int last_descriptor = 2;

enum class Effect : uint8_t {
  kReads,
  kWrites,
  kNeedsSpace,
  kNames,  // on a network file system, it can take effect and still fail
};

template <typename Call>
auto step(std::string_view name, const std::string& path, Effect effect, const Call& call) -> decltype(call()) {
  const Access access = effect == Effect::kNames   ? Access::kWritesRemotely
                        : effect == Effect::kReads ? Access::kReads
                                                   : Access::kWrites;
  const Mishap mishap = begin_step(name, path, access);
  if (mishap == Mishap::kError) return -EIO;
  if (mishap == Mishap::kOutage && effect >= Effect::kNeedsSpace) return -ENOSPC;
  const auto result = call();
  if (effect != Effect::kReads && result >= 0) end_write();
  return mishap == Mishap::kLostReply ? -EIO : result;
}

int add_name(const std::string& path, const NodePtr& node) {
  const NodePtr folder = find_node(parent_of(path));
  if (!folder || !node) return -ENOENT;
  if (!folder->is_folder) return -ENOTDIR;
  if (find_node(path)) return -EEXIST;
  node->parent = folder.get();
  folder->change_names({{std::string(file_name_of(path)), node}});
  return 0;
}

int remove_name(const std::string& path, bool of_folder) {
  const NodePtr node = find_node(path);
  if (!node) return -ENOENT;
  if (node->is_folder != of_folder) return of_folder ? -ENOTDIR : -EISDIR;
  if (!node->entries.empty()) return -ENOTEMPTY;
  node->parent = nullptr;
  find_node(parent_of(path))->change_names({{std::string(file_name_of(path)), nullptr}});
  return 0;
}

int describe(const Node* node, struct stat& status) {
  if (node == nullptr) return -ENOENT;
  const int64_t micros = node->modified.time_since_epoch().count();
  status.st_mode = node->is_folder ? S_IFDIR : S_IFREG;
  status.st_ino = node->number;
  status.st_size = std::ssize(node->bytes);
  status.st_mtim = {.tv_sec = micros / 1'000'000, .tv_nsec = micros % 1'000'000 * 1000};
  return 0;
}

int open_node(const std::string& path, int flags) {
  NodePtr node = find_node(path);
  if (!node && (flags & O_CREAT) == 0) return -ENOENT;
  if (node && (flags & O_EXCL) != 0) return -EEXIST;
  if (node && (flags & O_DIRECTORY) != 0 && !node->is_folder) return -ENOTDIR;
  if ((flags & O_TMPFILE) == O_TMPFILE) {
    node = make_node(false);
  } else if (!node) {
    node = make_node(false);
    if (const int result = add_name(path, node); result < 0) return result;
  }
  open_files[++last_descriptor] = {std::move(node), path, current_process()};
  return last_descriptor;
}

void unlock(int descriptor, const OpenFile& file) {
  if (file.node->lock_holder == descriptor) file.node->lock_holder = 0;
}

class Kernel final : public SystemCalls {
 public:
  int open(const std::string& path, int flags) override {
    const bool creates = (flags & O_CREAT) != 0;
    return step(creates ? "create" : "open", path, creates ? Effect::kNeedsSpace : Effect::kReads,
                [&] { return open_node(path, flags); });
  }

  int close(int file) override {
    unlock(file, open_files.at(file));
    open_files.erase(file);
    return 0;
  }

  int64_t pread(int file, std::span<char> buffer, int64_t offset) override {
    const OpenFile& opened = open_files.at(file);
    return step("read", opened.path, Effect::kReads, [&]() -> int64_t {
      const std::string& bytes = opened.node->bytes;
      return offset < std::ssize(bytes) ? static_cast<int64_t>(bytes.copy(buffer.data(), buffer.size(), offset)) : 0;
    });
  }

  int64_t write(int file, std::string_view bytes) override {
    const OpenFile& opened = open_files.at(file);
    return step("write", opened.path, Effect::kNeedsSpace, [&] {
      const int64_t count = chance(weather.error) ? 1 + below(std::ssize(bytes)) : std::ssize(bytes);
      opened.node->bytes.append(bytes.substr(0, count));
      touch(file);
      return count;
    });
  }

  int fsync(int file) override {
    const OpenFile& opened = open_files.at(file);
    return step("fsync", opened.path, Effect::kWrites, [&] {
      if (plant != (opened.node->is_folder ? Plant::kNoFolderSync : Plant::kNoFileSync)) opened.node->sync();
      return 0;
    });
  }

  void start_write_back(int /*file*/, int64_t /*offset*/, int64_t /*length*/) override {}

  int touch(int file) override {
    open_files.at(file).node->modified = now();
    return 0;
  }

  int flock(int file) override {
    for (Duration pause = weather.latency; try_flock(file) != 0; pause += pause / 2 + Duration(1)) wait(pause);
    return 0;
  }

  int try_flock(int file) override {
    wait(chance(0.2) ? up_to(weather.latency) : Duration());
    int& holder = open_files.at(file).node->lock_holder;
    if (holder == 0) holder = file;
    return holder == file ? 0 : -EWOULDBLOCK;
  }

  int fstat(int file, struct stat& status) override { return describe(open_files.at(file).node.get(), status); }

  int fstatat(int folder, const std::string& path, struct stat& status, int /*flags*/) override {
    if (folder == AT_FDCWD)
      return step("stat", path, Effect::kReads, [&] { return describe(find_node(path).get(), status); });
    // A listing is not atomic, though each of its entries is too little for a step.
    if (chance(0.02)) wait(up_to(weather.latency * 20));
    const Node::Entries& entries = open_files.at(folder).node->entries;
    const auto entry = entries.find(path);
    return describe(entry != entries.end() ? entry->second.get() : nullptr, status);
  }

  int read_folder(int folder, std::vector<FolderEntry>& entries) override {
    const OpenFile& opened = open_files.at(folder);
    return step("list", opened.path, Effect::kReads, [&] {
      for (const auto& [name, node] : opened.node->entries)
        entries.push_back({name, static_cast<unsigned char>(node->is_folder ? DT_DIR : DT_REG)});
      return 0;
    });
  }

  int link(const std::string& from, const std::string& to) override {
    return step("link", to, Effect::kNames, [&] { return add_name(to, find_node(from)); });
  }

  int link_unnamed(int file, const std::string& to) override {
    return step("link", to, Effect::kNames, [&] { return add_name(to, open_files.at(file).node); });
  }

  int rename(const std::string& from, const std::string& to) override {
    if (parent_of(from) != parent_of(to)) fail_seed("the disk does not simulate a move to another folder: " + from);
    return step("rename", to, Effect::kNames, [&] {
      const NodePtr node = find_node(from);
      if (!node) return -ENOENT;
      find_node(parent_of(to))
          ->change_names({{std::string(file_name_of(from)), nullptr}, {std::string(file_name_of(to)), node}});
      return 0;
    });
  }

  int unlink(const std::string& path) override {
    return step("unlink", path, Effect::kWrites, [&] { return remove_name(path, false); });
  }

  int mkdir(const std::string& path) override {
    return step("mkdir", path, Effect::kNeedsSpace, [&] { return add_name(path, make_node(true)); });
  }

  int rmdir(const std::string& path) override {
    return step("rmdir", path, Effect::kWrites, [&] { return remove_name(path, true); });
  }
};

}  // namespace

std::shared_ptr<SystemCalls> open_kernel() { return std::make_shared<Kernel>(); }

void close_files_of(const Process* process) {
  for (const auto& [descriptor, file] : open_files) {
    if (process == nullptr || file.owner == process) unlock(descriptor, file);
  }
}

}  // namespace lakelet::simulation
