#include "engine/distributed/job_folder.h"

#include "model/error.h"
#include "model/file_groups.h"
#include "storage/location.h"
#include "table/best_effort.h"
#include "table/index/paths.h"
#include "table/vacuum.h"

namespace lakelet::engine::distributed {
namespace {

constexpr std::string_view kMark = "open";
constexpr std::string_view kListSuffix = ".written";

}  // namespace

JobFolder::JobFolder(std::shared_ptr<ObjectStore> store, const TablePin& pin)
    : store_(std::move(store)), label_(pin.label), folder_(child_of(child_of(pin.location, kJobsFolder), pin.id)) {}

std::string JobFolder::path_of(std::string_view name) const { return child_of(folder_, name); }

void JobFolder::open() const {
  if (store_->put_unsynced(path_of(kMark), "") == PutOutcome::kUnknown) store_->put_unsynced(path_of(kMark), "");
}

void JobFolder::close() const { store_->remove(std::vector{path_of(kMark)}); }

void JobFolder::sweep(const std::set<std::string>& kept_attempts) const {
  for (const ObjectInfo& entry : store_->list(folder_, {})) {
    const std::string_view name = file_name_of(entry.path);
    if (!name.ends_with(kListSuffix)) continue;
    if (kept_attempts.contains(std::string(name.substr(0, name.size() - kListSuffix.size())))) continue;
    best_effort([&] { store_->remove(decode<WrittenFiles>(store_->get(entry.path).value_or("")).paths); });
  }
  store_->remove_folder(folder_);
}

void JobFolder::check_open() const {
  if (store_->head(path_of(kMark))) return;
  fail(ErrorKind::kCancelled,
       "The job on table {} has ended, or this worker cannot see its folder {}. Nothing of this task was kept", label_,
       folder_);
}

void JobFolder::finish_attempt(const std::string& attempt, const WrittenFiles& files) const {
  const std::string list = path_of(attempt + std::string(kListSuffix));
  if (!files.paths.empty()) store_->put_unsynced(list, encode(files));
  try {
    check_open();
  } catch (const Error&) {
    best_effort([&] { store_->remove(files.paths); });
    best_effort([&] { store_->remove(std::vector{list}); });
    throw;
  }
}

std::vector<std::pair<std::string, std::vector<std::string>>> files_written(const TablePin& pin, const Report& report) {
  const std::vector<index::Definition> indexes = index::stored_indexes(pin.table);
  std::vector<std::pair<std::string, std::vector<std::string>>> files;
  for (const FileSlice& file : report.added) {
    const PendingSlice* pending = pending_part(file);
    if (pending != nullptr && !pending->has_own_base) {
      files.push_back({file.logs.back().path, {}});
      continue;
    }
    files.push_back({file.base.path, {}});
    for (const index::Definition& index : indexes)
      files.back().second.push_back(index::index_path(pin.location, file.base.path, index));
  }
  for (const auto* others : {&report.change_files, &report.staged.files}) {
    for (const FileSlice& file : *others) files.push_back({file.base.path, {}});
  }
  return files;
}

}  // namespace lakelet::engine::distributed
