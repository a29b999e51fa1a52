#include "table/erasure.h"

#include <algorithm>

#include "format/json_reader.h"
#include "format/json_writer.h"
#include "format/nested_tables.h"
#include "format/utf8.h"
#include "model/calendar.h"
#include "model/error.h"
#include "model/wording.h"
#include "storage/location.h"
#include "table/past_files.h"
#include "table/tags.h"

namespace lakelet {
namespace {

constexpr int64_t kFormatVersion = 1;

std::string folder_of(const Housekeeper& table) { return child_of(table.log->location(), "_lakelet/erasures"); }

std::string key_of(const Housekeeper& table, const std::string& path) {
  return std::string(relative_to(table.log->location(), path).value_or(path));
}

std::vector<Erasures::Holder> named_holders(const Housekeeper& table, const Snapshot& newest) {
  std::vector<Erasures::Holder> holders;
  for (const NamedVersion& named : named_versions(table.store(), *table.log, newest)) {
    std::vector<FileSlice> files = files_if_known(*table.log, named.version);
    for (FileSlice& file : files) file.position_deletes.clear();  // They hold no values.
    holders.push_back({format_text("{} '{}'", named.kind, named.name), paths_of(files)});
  }
  return holders;
}

// By its name, since the versions that held it may be gone. A partition's folder may start as a hidden one does.
bool may_hold_rows(std::string_view key) {
  const std::string_view top = key.substr(0, key.find('/'));
  const bool is_hidden_folder = top != key && (top.starts_with('_') || top.starts_with('.'));
  if (is_hidden_folder && top.find('=') == std::string_view::npos) return false;
  return key.ends_with(".parquet") ||
         (file_name_of(key).find(".log.") != std::string_view::npos && !key.ends_with(".crc"));
}

// A running writer or a pending plan can keep files past the retention.
std::optional<std::string> name_leftovers(const Housekeeper& table, const std::set<std::string>& suspects,
                                          const std::set<std::string>& live) {
  const NestedTables nested(table.store(), table.log->location());
  for (const ObjectInfo& file : table.store().list(table.log->location(), {.recursive = true})) {
    const std::string key = key_of(table, file.path);
    if (suspects.contains(key) && !live.contains(file.path) && may_hold_rows(key) && !nested.hold(key))
      return format_text("files from before the purge are still in use, such as {}", file.path);
  }
  return std::nullopt;
}

}  // namespace

std::string Erasures::Record::to_json() const {
  JsonWriter json;
  json.begin_object().key("formatVersion").number(kFormatVersion);
  json.key("version").number(static_cast<int64_t>(point.version));
  json.key("timeMicros").number(point.time.time_since_epoch().count());
  return json.key("sealed").boolean(is_sealed).key("suspects").strings(suspects).end_object().take();
}

Erasures::Record Erasures::Record::parse(const std::string& path, const std::string& text) {
  int64_t version = 0;
  try {
    simdjson::dom::parser parser;
    const json::Value root = parser.parse(text);
    version = json::require<int64_t>(root, "formatVersion");
    if (version == kFormatVersion) {
      const std::vector<std::string> suspects = json::to_texts(json::require(root, "suspects"));
      return {.path = path,
              .point = {Version{json::require<int64_t>(root, "version")},
                        Timestamp(std::chrono::microseconds(json::require<int64_t>(root, "timeMicros")))},
              .is_sealed = json::require<bool>(root, "sealed"),
              .suspects = {suspects.begin(), suspects.end()}};
    }
  } catch (const std::exception& error) {
    fail(ErrorKind::kCorrupt, "The record of a purge, {}, is damaged: {}. Delete it, and run REORG again.", path,
         error.what());
  }
  fail(ErrorKind::kUnsupported, "The record of a purge, {}, has format version {}. Use a newer Lakelet.", path,
       version);
}

void record_purge(const Housekeeper& table) {
  if (table.log->upkeep() == nullptr) return;
  // A file that is listed first and then found in no version's use cannot be a later commit's, unless that was running.
  std::set<std::string> paths;
  for (ObjectInfo& file : table.store().list(table.log->location(), {.recursive = true}))
    paths.insert(std::move(file.path));
  const SnapshotPtr purged = table.latest();
  for (Erasures::Holder& holder : named_holders(table, *purged)) paths.merge(holder.paths);
  for (const std::string& path : paths_of(purged->files({}).files)) paths.erase(path);

  Erasures::Record record{.point = {purged->version(), table.now()}};
  for (const std::string& path : paths) {
    std::string key = key_of(table, path);
    if (!key.starts_with("_lakelet/") && is_utf8(key)) record.suspects.insert(std::move(key));
  }
  const std::string path = child_of(folder_of(table), format_text("{}.json", static_cast<int64_t>(purged->version())));
  if (table.store().put_if_absent(path, record.to_json()) != PutOutcome::kUnknown || table.store().head(path)) return;
  fail(ErrorKind::kUnavailable, "Table {} was purged, but {} could not be written. Run REORG again.", table.label,
       path);
}

Erasures::Erasures(const Housekeeper& table) : table_(table) {
  if (table.log->upkeep() == nullptr) return;
  for (const ObjectInfo& file : table.store().list(folder_of(table), {})) {
    if (file.is_folder || !file.path.ends_with(".json")) continue;
    if (const std::optional<std::string> text = table.store().get(file.path))
      records_.push_back(Record::parse(file.path, *text));
  }
  std::ranges::sort(records_, std::greater(), [](const Record& record) { return record.point.time; });
}

bool Erasures::have_step_due(Timestamp cutoff) const {
  return std::ranges::any_of(records_,
                             [&](const Record& record) { return !record.is_sealed || record.point.time <= cutoff; });
}

Timestamp Erasures::seal() {
  Timestamp newest{};
  for (auto record = records_.rbegin(); record != records_.rend(); ++record) {
    if (record->is_sealed) continue;
    record->point = table_.upkeep().seal(record->point, table_.commit_step());
    record->is_sealed = true;
    table_.store().put(record->path, record->to_json());
    newest = std::max(newest, record->point.time);
  }
  return newest;
}

std::vector<std::string> Erasures::complete(Timestamp cutoff, std::vector<Holder> faces) {
  if (records_.empty()) return {};
  const SnapshotPtr newest = table_.latest();
  std::vector<Holder> holders = named_holders(table_, *newest);
  std::ranges::move(faces, std::back_inserter(holders));
  const std::set<std::string> live = paths_of(newest->files({}).files);

  std::vector<std::string> obstacles;
  std::set<const Record*> pinned;
  for (const Holder& holder : holders) {
    const int64_t files = std::ranges::count_if(holder.paths, [&](const std::string& path) {
      bool is_suspect = false;
      for (const Record& record : records_) {
        if (live.contains(path) || !record.suspects.contains(key_of(table_, path))) continue;
        pinned.insert(&record);
        is_suspect = true;
      }
      return is_suspect;
    });
    if (files > 0) obstacles.push_back(format_text("{} pins {}", holder.name, counted(files, "file")));
  }
  // It delays nothing, since a writer that was running during the purge leaves such files too.
  const int64_t revived = std::ranges::count_if(live, [&](const std::string& path) {
    const std::string key = key_of(table_, path);
    return std::ranges::any_of(records_, [&](const Record& record) { return record.suspects.contains(key); });
  });
  if (revived > 0) {
    obstacles.push_back(
        format_text("the current version has {} from before the purge, as after a RESTORE", counted(revived, "file")));
  }
  if (const Timestamp last = records_.front().point.time; last > cutoff) {
    obstacles.push_back(format_text("the retention keeps the versions from before {} UTC",
                                    format_timestamp(last.time_since_epoch().count(), {.fraction_digits = 0})));
  }

  bool is_retired = false;
  for (const Record& record : records_) {
    if (record.point.time > cutoff || pinned.contains(&record)) continue;
    if (!is_retired) {
      std::optional<std::string> obstacle = table_.upkeep().retire_history(record.point, table_.commit_step());
      if (!obstacle) obstacle = name_leftovers(table_, record.suspects, live);
      is_retired = !obstacle;
      if (obstacle && std::ranges::count(obstacles, *obstacle) == 0) obstacles.push_back(std::move(*obstacle));
    }
    if (is_retired) table_.store().remove({&record.path, 1});
  }
  return obstacles;
}

}  // namespace lakelet
