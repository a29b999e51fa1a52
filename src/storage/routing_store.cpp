#include <mutex>
#include <utility>
#include <vector>

#include "model/error.h"
#include "storage/azure_module.h"
#include "storage/local/local_store.h"
#include "storage/location.h"
#include "storage/object_store.h"
#include "storage/preloading.h"
#include "storage/remote/remote_files.h"
#include "storage/s3_module.h"

namespace lakelet {
namespace {

using Options = std::map<std::string, std::string>;

Options without_keys(Options options) {
  for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}) options.erase(name);
  return options;
}

class RoutingStore final : public ObjectStore {
 public:
  RoutingStore(std::shared_ptr<Environment> environment, Options options)
      : environment_(std::move(environment)),
        local_(open_local_store(environment_)),
        options_(std::move(options)),
        s3_{options_} {}

  std::optional<ObjectInfo> head(const std::string& path) override { return store_of(path).head(path); }
  std::optional<std::string> get(const std::string& path) override { return store_of(path).get(path); }
  std::unique_ptr<ObjectReader> open(const std::string& path, std::optional<int64_t> size_bytes) override {
    return store_of(path).open(path, size_bytes);
  }
  std::vector<ObjectInfo> list(const std::string& folder, const ListOptions& options) override {
    return store_of(folder).list(folder, options);
  }
  std::unique_ptr<ObjectWriter> create(const std::string& path) override { return store_to_change(path).create(path); }
  void put(const std::string& path, std::string_view bytes) override { store_to_change(path).put(path, bytes); }
  PutOutcome put_if_absent(const std::string& path, std::string_view bytes) override {
    return store_to_change(path).put_if_absent(path, bytes);
  }
  PutOutcome put_if_match(const std::string& path, std::string_view bytes, const std::string& etag) override {
    return store_to_change(path).put_if_match(path, bytes, etag);
  }
  PutOutcome put_unsynced(const std::string& path, std::string_view bytes) override {
    return store_to_change(path).put_unsynced(path, bytes);
  }
  std::shared_ptr<void> try_lock(const std::string& path) override { return store_of(path).try_lock(path); }

  void remove(std::span<const std::string> paths) override {
    while (!paths.empty()) {
      ObjectStore& store = store_of(paths.front());
      size_t count = 1;
      while (count < paths.size() && &store_of(paths[count]) == &store) ++count;
      if (&store != local_.get()) remote_files()->forget(paths.first(count));
      store.remove(paths.first(count));
      paths = paths.subspan(count);
    }
  }

  void remove_folder(const std::string& folder) override {
    ObjectStore& store = store_of(folder);
    if (&store != local_.get()) remote_files()->forget_folder(store, folder);
    store.remove_folder(folder);
  }

  void remove_empty_folders(const std::string& folder) override { store_of(folder).remove_empty_folders(folder); }

  bool rename_folder(const std::string& from, const std::string& to) override {
    ObjectStore& store = store_of(from);
    return &store == &store_of(to) ? store.rename_folder(from, to) : ObjectStore::rename_folder(from, to);
  }

  void use_credentials(const std::string& prefix, const Options& options) override {
    Options laid_over = options;
    laid_over.insert(options_.begin(), options_.end());
    const std::scoped_lock lock(mutex_);
    Remote& remote = vended_[prefix];
    if (remote_files_ && remote.options != laid_over) remote_files_->doubt_below(prefix);
    if (remote.store && remote.options != laid_over) {
      if (without_keys(remote.options) == without_keys(laid_over)) {
        remote.store->use_credentials(prefix, laid_over);
      } else {
        retired_.push_back(std::exchange(remote.store, nullptr));
      }
    }
    remote.options = std::move(laid_over);
  }

  std::shared_ptr<remote::RemoteFiles> remote_files() {
    const std::scoped_lock lock(mutex_);
    if (!remote_files_) remote_files_ = std::make_shared<remote::RemoteFiles>(environment_, options_);
    return remote_files_;
  }

  void start_client(const std::string& location) {
    try {
      store_of(location);
    } catch (const std::exception&) {  // The first request meets it too.
    }
  }

 private:
  struct Remote {
    Options options{};
    std::shared_ptr<ObjectStore> store{};  // from its first use
  };

  ObjectStore& store_of(const std::string& path) {
    // A system call would stop at the NUL, and so reach another file.
    if (path.find('\0') == std::string::npos) {
      if (path.starts_with('/')) return *local_;
      remote_files();  // Wrong settings of the cache fail here, and not as a data file's fault.
      if (path.starts_with("s3://")) return s3_of(path);
      if (path.starts_with("abfss://") || path.starts_with("az://")) return azure();
    }
    fail(ErrorKind::kInternal, "The path '{}' should have been normalised to '{}'.", path, normalize_location(path));
  }

  ObjectStore& store_to_change(const std::string& path) {
    ObjectStore& store = store_of(path);
    if (&store != local_.get()) remote_files()->doubt(path);
    return store;
  }

  ObjectStore& azure() {
    const std::scoped_lock lock(mutex_);
    if (!azure_) azure_ = open_azure_store(environment_, options_);
    return *azure_;
  }

  ObjectStore& s3_of(std::string_view path) {
    const std::scoped_lock lock(mutex_);
    auto vended = vended_.find(path);
    while (vended == vended_.end() && parent_of(path) != path) {
      path = parent_of(path);
      vended = vended_.find(path);
    }
    Remote& remote = vended == vended_.end() ? s3_ : vended->second;
    if (!remote.store) remote.store = open_s3_store(environment_, remote.options);
    return *remote.store;
  }

  std::shared_ptr<Environment> environment_;
  std::shared_ptr<ObjectStore> local_;
  const Options options_;
  std::mutex mutex_;
  Remote s3_;
  std::shared_ptr<ObjectStore> azure_;
  std::shared_ptr<remote::RemoteFiles> remote_files_;
  std::map<std::string, Remote, std::less<>> vended_;  // by prefix
  std::vector<std::shared_ptr<ObjectStore>> retired_;  // other threads may still be in them
};

}  // namespace

std::shared_ptr<ObjectStore> open_storage(std::shared_ptr<Environment> environment,
                                          const std::map<std::string, std::string>& options) {
  return std::make_shared<RoutingStore>(std::move(environment), options);
}

std::jthread preload_client(ObjectStore& storage, const std::string& location) {
  if (!is_remote(location)) return {};
  return std::jthread(&RoutingStore::start_client, &dynamic_cast<RoutingStore&>(storage), location);
}

std::shared_ptr<remote::RemoteFiles> remote::remote_files_of(ObjectStore& storage) {
  return dynamic_cast<RoutingStore&>(storage).remote_files();
}

}  // namespace lakelet
