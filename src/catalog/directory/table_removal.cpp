#include "catalog/directory/table_removal.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "catalog/directory/names.h"
#include "catalog/directory/record_files.h"
#include "model/error.h"
#include "storage/location.h"

namespace lakelet {
namespace {

constexpr size_t kBatchSize = 1000;
constexpr int kMostPasses = 3;
constexpr auto kPollInterval = std::chrono::milliseconds(100);
constexpr int kPollsBeforeTakeover = 100;

// A remover that had been overtaken would delete the files of a new table of the same name. So a tombstone is a lease:
// its holder rewrites it between batches, and another takes it only after watching it stay unchanged.
class Tombstone {
 public:
  Tombstone(const Services& services, const std::string& folder)
      : store_(*services.store),
        environment_(*services.environment),
        folder_(folder),
        path_(child_of(folder, records::kTombstone)) {}

  bool place() { return records::create(store_, path_, fresh_record()); }

  // False if it went away instead.
  bool take_over() {
    std::string etag;
    int unchanged_polls = 0;
    while (const std::optional<ObjectInfo> current = store_.head(path_)) {
      unchanged_polls = current->etag == etag ? unchanged_polls + 1 : 0;
      etag = current->etag;
      if (unchanged_polls >= kPollsBeforeTakeover) {
        if (const auto bytes = store_.get(path_)) refuse_newer_version(*bytes);
        if (records::replace(store_, path_, fresh_record(), etag)) return true;
      }
      environment_.sleep(kPollInterval);
    }
    return false;
  }

  void delete_files() {
    // Until the log is gone, a running writer can still add a commit that the listing missed.
    for (int pass = 0; pass < kMostPasses; ++pass) {
      const std::vector<std::string> paths = other_files();
      if (paths.empty()) break;
      for (size_t done = 0; done < paths.size(); done += kBatchSize) {
        if (!renew()) return;
        store_.remove(std::span(paths).subspan(done, std::min(kBatchSize, paths.size() - done)));
      }
    }
    if (!renew()) return;
    store_.remove({&path_, 1});
    store_.remove_empty_folders(folder_);  // ADLS has them.
  }

 private:
  // In the order of their names, which puts a log's oldest commits first. An engine that knows no tombstone then finds
  // the newest version or an error, and never an older version.
  std::vector<std::string> other_files() {
    std::vector<std::string> paths;
    for (ObjectInfo& object : store_.list(folder_, {.recursive = true})) {
      if (object.path != path_) paths.push_back(std::move(object.path));
    }
    return paths;
  }

  const std::string& fresh_record() {
    record_ = records::encode_marker(environment_.random_uuid());
    return record_;
  }

  bool renew() {
    const std::optional<ObjectInfo> current = store_.head(path_);
    return current && store_.get(path_) == record_ && records::replace(store_, path_, fresh_record(), current->etag);
  }

  // A damaged tombstone still says all that one has to say.
  void refuse_newer_version(const std::string& bytes) const {
    try {
      records::decode_marker(path_, bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
    }
  }

  ObjectStore& store_;
  Environment& environment_;
  std::string folder_;
  std::string path_;
  std::string record_;
};

void remove_local_table(const Services& services, const std::string& folder) {
  // A sibling needs no new folder, so this works on a full disk too.
  const std::string space(parent_of(folder));
  const std::string aside = child_of(space, std::string(kDroppedFolderPrefix) + services.environment->random_uuid());
  if (!services.store->rename_folder(folder, aside)) fail(ErrorKind::kInternal, "'{}' already exists.", aside);
  delete_remains(folder, [&] { services.store->remove_folder(aside); });
  try {
    sweep_dropped_folders(services, space);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the DROP that left those remains has reported them
  }
}

}  // namespace

void delete_remains(const std::string& folder, const std::function<void()>& delete_files) {
  try {
    delete_files();
  } catch (const Error& error) {
    fail(ErrorKind::kOutcomeUnknown, "The table at '{}' was dropped, but not all of its files were deleted. {}", folder,
         error.what());
  }
}

void remove_table(const Services& services, const std::string& folder) {
  if (!is_remote(folder)) {
    remove_local_table(services, folder);
  } else if (Tombstone tombstone(services, folder); tombstone.place()) {
    delete_remains(folder, [&] { tombstone.delete_files(); });
  }
}

bool is_dropped(const Services& services, const std::string& folder) {
  return is_remote(folder) && services.store->head(child_of(folder, records::kTombstone));
}

void finish_removal(const Services& services, const std::string& folder) {
  if (!is_remote(folder)) return;
  for (Tombstone tombstone(services, folder); tombstone.take_over();) tombstone.delete_files();
}

void sweep_dropped_folders(const Services& services, const std::string& namespace_folder) {
  for (const ObjectInfo& entry : services.store->list(namespace_folder, {})) {
    if (file_name_of(entry.path).starts_with(kDroppedFolderPrefix)) services.store->remove_folder(entry.path);
  }
}

}  // namespace lakelet
