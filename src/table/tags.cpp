#include "table/tags.h"

#include <algorithm>

#include "format/table_services.h"
#include "format/tag_file.h"
#include "format/utf8.h"
#include "model/error.h"
#include "table/best_effort.h"
#include "table/past_files.h"

namespace lakelet {
namespace {

// After this long, a tag that never got its name was left by a crash.
constexpr std::chrono::days kCheckLease{1};
constexpr std::chrono::days kLongestRetention{1000 * 365};

using Choice = std::function<bool(const Tag&)>;

// A savepoint that a tag made passes to the next tag of its version, and goes with the last.
void remove_tags(const Housekeeper& table, const std::function<Choice(TagFile&)>& choose) {
  std::set<Version> released;
  edit_tags(table.services, table.log->location(), [&](TagFile& file) {
    const Choice goes = choose(file);
    for (const Tag& tag : file.tags) {
      if (tag.owns_savepoint && goes(tag)) released.insert(tag.version);
    }
    std::erase_if(file.tags, goes);
    for (Tag& tag : file.tags) tag.owns_savepoint = released.erase(tag.version) > 0 || tag.owns_savepoint;
  });
  TableServices* services = table.log->table_services();
  if (services == nullptr || released.empty()) return;
  for (const Version version : released) services->delete_savepoint(version);
  // A tag that came meanwhile found the savepoint there, and made none.
  for (const Tag& tag : read_tags(table.store(), table.log->location()).tags) {
    if (released.contains(tag.version)) services->create_savepoint(tag.version, table.user, "tag " + tag.name);
  }
}

void check_name(const Housekeeper& table, const std::string& name) {
  if (name.find_first_not_of("0123456789") != std::string::npos && is_utf8(name)) return;
  fail(ErrorKind::kInvalid, "Table {} cannot have a tag '{}'. Choose a name that is not a number.", table.label, name);
}

[[noreturn]] void refuse_missing(const Housekeeper& table, const std::string& name) {
  fail(ErrorKind::kNotFound, "Table {} has no tag '{}'. lake_tags lists those that it has.", table.label, name);
}

// False if there is nothing to do.
bool is_to_be_set(const Housekeeper& table, const TagFile& file, const history::SetReference& request) {
  if (file.find(request.name) == nullptr) {
    if (!request.may_create) refuse_missing(table, request.name);
    return true;
  }
  if (request.may_replace || request.if_not_exists) return request.may_replace;
  fail(ErrorKind::kInvalid, "The tag '{}' of table {} already exists. Drop it, or use CREATE OR REPLACE.", request.name,
       table.label);
}

void hold(const Housekeeper& table, const Tag& unnamed) {
  edit_tags(table.services, table.log->location(), [&](TagFile& file) {
    if (std::ranges::count(file.tags, unnamed.id, &Tag::id) > 0) return;
    if (unnamed.version < file.history_start) {
      fail(ErrorKind::kNotFound, "Version {} of table {} has expired from its log. Tag a later version.",
           static_cast<int64_t>(unnamed.version), table.label);
    }
    file.tags.push_back(unnamed);
  });
}

// Makes sure that a held version is whole, and will stay so. True if it made a savepoint.
bool secure(const Housekeeper& table, const Snapshot& past, const std::string& name) {
  if (TableServices* services = table.log->table_services())
    return services->create_savepoint(past.version(), table.user, "tag " + name);
  const Transaction now(table.services, table.log, table.latest(), table.label, table.user);
  if (now.base()->version() != past.version())
    require_past_files(table.services, now, past, past.files({}).files, "tagged at");
  return false;
}

void give_name(const Housekeeper& table, const Tag& held, const history::SetReference& request) {
  remove_tags(table, [&](TagFile& file) -> Choice {
    const auto own = std::ranges::find(file.tags, held.id, &Tag::id);
    if (own == file.tags.end())
      fail(ErrorKind::kConflict, "The tag '{}' of table {} was dropped meanwhile.", request.name, table.label);
    if (own->name.empty()) {
      own->owns_savepoint = own->owns_savepoint || held.owns_savepoint;
      if (!is_to_be_set(table, file, request)) return [&](const Tag& tag) { return tag.id == held.id; };
      const Tag* replaced = file.find(request.name);
      own->expires = replaced != nullptr ? replaced->expires : std::nullopt;
      if (request.retention)
        own->expires = table.now() + std::min<std::chrono::milliseconds>(*request.retention, kLongestRetention);
      own->name = request.name;
    }
    return [&](const Tag& tag) { return tag.name == request.name && tag.id != held.id; };
  });
}

void release(const Housekeeper& table, const Tag& held) {
  remove_tags(table, [&](TagFile& file) -> Choice {
    for (Tag& tag : file.tags) tag.owns_savepoint = tag.owns_savepoint || (tag.id == held.id && held.owns_savepoint);
    return [&](const Tag& tag) { return tag.id == held.id && tag.name.empty(); };
  });
}

}  // namespace

void set_tag(const Housekeeper& table, const history::SetReference& request) {
  check_name(table, request.name);
  const SnapshotPtr newest = table.writable_latest();
  if (!is_to_be_set(table, read_tags(table.store(), table.log->location()), request)) return;
  const SnapshotPtr past = request.version ? table.log->at(*request.version) : newest;
  Tag held{.id = table.services.environment->random_uuid(),
           .version = past->version(),
           .expires = table.now() + kCheckLease};
  try {
    hold(table, held);
    held.owns_savepoint = secure(table, *past, request.name);
    give_name(table, held, request);
  } catch (...) {
    best_effort([&] { release(table, held); });
    throw;
  }
}

void drop_tag(const Housekeeper& table, const history::DropReference& request) {
  table.writable_latest();
  if (read_tags(table.store(), table.log->location()).find(request.name) == nullptr) {
    if (request.if_exists) return;
    refuse_missing(table, request.name);
  }
  remove_tags(table, [&](TagFile&) -> Choice { return [&](const Tag& tag) { return tag.name == request.name; }; });
}

void drop_expired_tags(const Housekeeper& table) {
  if (table.log->edits_history()) return;
  const Timestamp now = table.now();
  remove_tags(table,
              [&](TagFile&) -> Choice { return [&](const Tag& tag) { return tag.expires && tag.expires <= now; }; });
}

std::optional<Version> find_tag(ObjectStore& store, TableLog& log, const std::string& name) {
  if (log.edits_history()) return std::nullopt;
  const TagFile file = read_tags(store, log.location());
  const Tag* tag = file.find(name);
  return tag != nullptr ? std::optional(tag->version) : std::nullopt;
}

std::set<std::string> tagged_files(const Housekeeper& table) {
  if (table.log->edits_history()) return {};
  std::set<Version> versions;
  for (const Tag& tag : read_tags(table.store(), table.log->location()).tags) versions.insert(tag.version);
  std::set<std::string> paths;
  for (const Version version : versions) paths.merge(paths_of(files_if_known(*table.log, version)));
  return paths;
}

std::vector<NamedVersion> named_versions(ObjectStore& store, TableLog& log, const Snapshot& newest) {
  std::vector<NamedVersion> named;
  if (log.upkeep() == nullptr) return named;
  if (log.edits_history()) return log.upkeep()->named_versions(newest);
  for (const Tag& tag : read_tags(store, log.location()).tags) {
    if (!tag.name.empty()) named.push_back({tag.name, "tag", tag.version, tag.expires});
  }
  std::ranges::sort(named, {}, &NamedVersion::name);
  if (TableServices* services = log.table_services()) {
    for (const Version version : services->savepoints()) {
      if (std::ranges::count(named, version, &NamedVersion::version) == 0)
        named.push_back({std::to_string(static_cast<int64_t>(version)), "savepoint", version});
    }
  }
  return named;
}

std::vector<FileSlice> files_if_known(TableLog& log, Version version) {
  SnapshotPtr snapshot;
  try {
    snapshot = log.at(version);
    return snapshot->files({}).files;
  } catch (const Error& error) {
    // A cleaner spares only savepoints, so it may have taken the version of a tag that a crash left without one.
    if (error.kind() != ErrorKind::kNotFound || (snapshot && log.table_services() == nullptr)) throw;
    return {};
  }
}

}  // namespace lakelet
