#include "storage/confined_store.h"

#include <utility>

#include "model/error.h"
#include "storage/location.h"

namespace lakelet {
namespace {

bool lies_in(const std::string& folder, const std::string& path) {
  // Normalising leaves a key's dots alone, and some object stores follow them.
  if (path.find("/../") != std::string::npos || path.ends_with("/..")) return false;
  return relative_to(folder, path) || relative_to(resolve_links(folder), resolve_links(path));
}

class ConfinedStore final : public ObjectStore {
 public:
  ConfinedStore(std::shared_ptr<ObjectStore> store, std::function<std::string()> folder)
      : store_(std::move(store)), folder_(std::move(folder)) {}

  const std::shared_ptr<ObjectStore>& whole() const { return store_; }

  std::optional<ObjectInfo> head(const std::string& path) override { return store_->head(checked(path)); }
  std::optional<std::string> get(const std::string& path) override { return store_->get(checked(path)); }
  std::unique_ptr<ObjectReader> open(const std::string& path, std::optional<int64_t> size_bytes) override {
    return store_->open(checked(path), size_bytes);
  }
  std::vector<ObjectInfo> list(const std::string& folder, const ListOptions& options) override {
    return store_->list(checked(folder), options);
  }
  std::unique_ptr<ObjectWriter> create(const std::string& path) override { return store_->create(checked(path)); }
  void put(const std::string& path, std::string_view bytes) override { store_->put(checked(path), bytes); }
  PutOutcome put_if_absent(const std::string& path, std::string_view bytes) override {
    return store_->put_if_absent(checked(path), bytes);
  }
  PutOutcome put_if_match(const std::string& path, std::string_view bytes, const std::string& etag) override {
    return store_->put_if_match(checked(path), bytes, etag);
  }
  PutOutcome put_unsynced(const std::string& path, std::string_view bytes) override {
    return store_->put_unsynced(checked(path), bytes);
  }
  std::shared_ptr<void> try_lock(const std::string& path) override { return store_->try_lock(checked(path)); }
  void remove(std::span<const std::string> paths) override {
    if (!folder_) return store_->remove(paths);
    std::vector<std::string> inside(paths.begin(), paths.end());
    std::erase_if(inside, [folder = folder_()](const std::string& path) { return !lies_in(folder, path); });
    store_->remove(inside);
  }
  void remove_folder(const std::string& folder) override { store_->remove_folder(checked(folder)); }
  void remove_empty_folders(const std::string& folder) override { store_->remove_empty_folders(checked(folder)); }
  bool rename_folder(const std::string& from, const std::string& to) override {
    return store_->rename_folder(checked(from), checked(to));
  }
  void use_credentials(const std::string& prefix, const std::map<std::string, std::string>& options) override {
    store_->use_credentials(prefix, options);
  }

 private:
  std::string checked(const std::string& path) const {
    if (folder_) refuse_outside(folder_(), path);
    return path;
  }

  std::shared_ptr<ObjectStore> store_;
  std::function<std::string()> folder_;  // may be empty
};

}  // namespace

std::shared_ptr<ObjectStore> as_confined(std::shared_ptr<ObjectStore> store) {
  return std::make_shared<ConfinedStore>(std::move(store), nullptr);
}

bool is_confined(const ObjectStore& store) { return dynamic_cast<const ConfinedStore*>(&store) != nullptr; }

std::shared_ptr<ObjectStore> confined_to(std::shared_ptr<ObjectStore> store, std::function<std::string()> folder) {
  const auto* confined = dynamic_cast<const ConfinedStore*>(store.get());
  if (confined == nullptr) return store;
  return std::make_shared<ConfinedStore>(confined->whole(), std::move(folder));
}

ObjectStore& unconfined(ObjectStore& store) {
  const auto* confined = dynamic_cast<const ConfinedStore*>(&store);
  return confined != nullptr ? *confined->whole() : store;
}

// The path is left out of the message, since a folder's name can hold a partition's value.
void refuse_outside(const std::string& folder, const std::string& path) {
  if (lies_in(folder, path)) return;
  fail(ErrorKind::kInvalid,
       "The table at {} names a file outside that location, which the server never reads or writes. Use the table from "
       "the command line, or copy its rows into a new table there",
       folder);
}

void refuse_outside(const std::string& folder, const FileSlice& file) {
  const auto check = [&](const std::string& path) {
    if (!path.empty()) refuse_outside(folder, path);
  };
  check(file.base.path);
  for (const DataFile& log : file.logs) check(log.path);
  for (const StoredDeletes& deletes : file.position_deletes) check(deletes.path);
  for (const auto& deletes : file.equality_deletes) check(deletes->file.path);
}

}  // namespace lakelet
