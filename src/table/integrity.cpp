#include "table/integrity.h"

#include <algorithm>
#include <map>

#include "format/damage.h"
#include "model/error.h"
#include "model/parallel.h"
#include "storage/location.h"
#include "table/index/paths.h"
#include "table/index/reader.h"
#include "table/past_files.h"

namespace lakelet {
namespace {

constexpr size_t kRemoteThreads = 16;
constexpr size_t kMostVersions = 100;

// Gathers what `look` finds for each number below `count`, in that order.
template <typename Found>
std::vector<Found> gather(const Housekeeper& table, size_t count,
                          const std::function<std::optional<Found>(size_t)>& look) {
  std::vector<std::optional<Found>> results(count);
  for_each_in_parallel(count, is_remote(table.log->location()) ? kRemoteThreads : 1, [&](size_t i) {
    if (table.check_cancelled) table.check_cancelled();
    results[i] = look(i);
  });
  std::vector<Found> found;
  for (std::optional<Found>& result : results) {
    if (result) found.push_back(std::move(*result));
  }
  return found;
}

struct Expected {
  std::string path{};
  int64_t size_bytes = 0;
  bool may_be_larger = false;
  int listings = 0;  // as a base file
};

std::vector<Expected> expected_files(const std::vector<FileSlice>& files) {
  std::map<std::string, Expected> by_path;
  const auto expect = [&](const std::string& path, int64_t size_bytes, bool may_be_larger) -> Expected& {
    return by_path.try_emplace(path, Expected{path, size_bytes, may_be_larger}).first->second;
  };
  for (const FileSlice& file : files) {
    ++expect(file.base.path, file.base.size_bytes, false).listings;
    for (const StoredDeletes& deletes : file.position_deletes) expect(deletes.path, 0, true);
    for (const auto& deletes : file.equality_deletes) expect(deletes->file.path, deletes->file.size_bytes, false);
    // A log can grow in place.
    for (const DataFile& log : file.logs) expect(log.path, log.size_bytes, true);
  }
  by_path.erase("");
  std::vector<Expected> expected;
  for (auto& [path, file] : by_path) expected.push_back(std::move(file));
  return expected;
}

std::optional<Damage> check_file(ObjectStore& store, const Expected& file) {
  const std::optional<ObjectInfo> stored = store.head(file.path);
  if (!stored) return Damage{"missing", {file.path}, "The file does not exist"};
  if (file.may_be_larger ? stored->size_bytes < file.size_bytes : stored->size_bytes != file.size_bytes) {
    return Damage{"size",
                  {file.path},
                  format_text("The file has {} bytes, and {} were committed", stored->size_bytes, file.size_bytes)};
  }
  if (file.listings < 2) return std::nullopt;
  return Damage{"repeated", {file.path}, format_text("The table lists the file {} times", file.listings)};
}

std::optional<Damage> check_deletes(TableLog& log, const FileSlice& file, const std::set<std::string>& reported) {
  Damage damage{.problem = "deletes"};
  for (const StoredDeletes& deletes : file.position_deletes) {
    if (reported.contains(deletes.path)) return std::nullopt;
    // Deletes that are stored inline have no file of their own.
    damage.paths.insert(deletes.path.empty() ? file.base.path : deletes.path);
  }
  if (damage.paths.empty()) return std::nullopt;
  try {
    const PositionSet deleted = log.read_deletes(file);
    if (deleted.empty() || deleted.highest() < file.base.row_count.value_or(INT64_MAX)) return std::nullopt;
    damage.detail = format_text("Position {} of {} is deleted, and that file has {} rows", deleted.highest(),
                                file.base.path, *file.base.row_count);
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    damage.detail = error.what();
  }
  return damage;
}

}  // namespace

std::vector<Damage> check_stored_files(const Housekeeper& table, const std::vector<FileSlice>& files) {
  const std::vector<Expected> expected = expected_files(files);
  std::vector<Damage> found =
      gather<Damage>(table, expected.size(), [&](size_t i) { return check_file(table.store(), expected[i]); });
  std::set<std::string> reported;
  for (const Damage& damage : found) reported.insert(damage.paths.begin(), damage.paths.end());
  std::ranges::move(
      gather<Damage>(table, files.size(), [&](size_t i) { return check_deletes(*table.log, files[i], reported); }),
      std::back_inserter(found));
  return found;
}

std::vector<std::string> damaged_indexes(const Housekeeper& table, const TableMetadata& metadata,
                                         const std::vector<FileSlice>& files) {
  std::vector<index::Target> targets;
  for (const index::Definition& index : index::stored_indexes(metadata)) {
    for (const FileSlice& file : files) {
      if (index::is_indexable(file.base)) targets.emplace_back(table.log->location(), file.base, index);
    }
  }
  return gather<std::string>(table, targets.size(), [&](size_t i) {
    const bool is_damaged = table.store().head(targets[i].path) && !index::is_sound(table.store(), targets[i]);
    return is_damaged ? std::optional(targets[i].path) : std::nullopt;
  });
}

std::optional<WholeVersion> last_whole_version(const Housekeeper& table, const Snapshot& newest,
                                               std::set<std::string> damaged) {
  const auto is_whole = [&](Version version) {
    const std::vector<FileSlice> files = table.log->at(version)->files({}).files;
    const auto is_damaged = [&](const std::string& path) { return damaged.contains(path); };
    if (files.empty() || std::ranges::any_of(paths_of(files), is_damaged)) return false;
    const std::vector<Damage> found = check_stored_files(table, files);
    for (const Damage& damage : found) damaged.insert(damage.paths.begin(), damage.paths.end());
    return found.empty();
  };
  try {
    const std::vector<HistoryEntry> history = table.log->history(newest, kMostVersions);
    for (size_t i = 1; i < history.size(); ++i) {
      if (is_whole(history[i].version)) return WholeVersion{history[i].version, i};
    }
  } catch (const Error& error) {
    // The versions before one that has expired have expired too.
    if (!shows_damage(error)) throw;
  }
  return std::nullopt;
}

}  // namespace lakelet
