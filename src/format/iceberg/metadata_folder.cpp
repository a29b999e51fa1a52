#include "format/iceberg/metadata_folder.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "codec/compression.h"
#include "model/error.h"
#include "storage/location.h"
#include "storage/remote/overlapped.h"

namespace lakelet::iceberg {
namespace {

constexpr std::string_view kPlainSuffix = ".metadata.json";
constexpr std::string_view kGzipSuffix = ".gz.metadata.json";
constexpr std::array<std::string_view, 3> kSuffixes{kPlainSuffix, kGzipSuffix, ".metadata.json.gz"};
// Further behind than this, a listing is the shorter way.
constexpr int kMostProbes = 8;

// Takes the digits off the front of `text`.
std::optional<int64_t> take_number(std::string_view& text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return number;
}

std::string path_with(std::string_view table, int64_t version, std::string_view suffix) {
  return child_of(metadata_folder(table), format_text("v{}{}", version, suffix));
}

std::optional<int64_t> read_hint(ObjectStore& store, const std::string& table) {
  const std::string stored = store.get(version_hint_path(table)).value_or("");
  std::string_view text = stored;
  const std::optional<int64_t> version = take_number(text);
  return text.find_first_not_of(" \r\n") == std::string_view::npos ? version : std::nullopt;
}

std::optional<ObjectInfo> find_version(ObjectStore& store, const std::string& table, int64_t version) {
  std::vector<std::future<std::optional<ObjectInfo>>> spellings;
  for (const std::string_view suffix : kSuffixes)
    spellings.push_back(overlapped(table, [&, suffix] { return store.head(path_with(table, version, suffix)); }));
  for (auto& spelling : spellings) {
    if (auto file = spelling.get()) return file;
  }
  return std::nullopt;
}

// Only with the same compression.
std::optional<ObjectInfo> find_successor(ObjectStore& store, const std::string& table, std::string_view path) {
  const std::string_view name = file_name_of(path);
  return store.head(path_with(table, folder_version_of(path).value_or(0) + 1, name.substr(name.find('.'))));
}

// The files with the highest version.
std::vector<ObjectInfo> list_newest(ObjectStore& store, const std::string& table, const ListOptions& options,
                                    std::optional<int64_t> (*version_of)(std::string_view)) {
  std::vector<ObjectInfo> newest;
  int64_t highest = 0;
  for (ObjectInfo& object : store.list(metadata_folder(table), options)) {
    const std::optional<int64_t> version = object.is_folder ? std::nullopt : version_of(object.path);
    if (version < highest) continue;
    if (version > highest) newest.clear();
    highest = *version;
    newest.push_back(std::move(object));
  }
  return newest;
}

std::optional<ObjectInfo> only_one(std::vector<ObjectInfo> newest, const std::string& table) {
  if (newest.size() > 1) {
    fail(ErrorKind::kInvalid,
         "The folder of the Iceberg table at {} does not tell whether {} or {} is current. Open the table through its "
         "catalog, or give lake_scan the metadata file.",
         table, file_name_of(newest[0].path), file_name_of(newest[1].path));
  }
  return newest.empty() ? std::nullopt : std::optional(std::move(newest.front()));
}

}  // namespace

std::string metadata_folder(std::string_view table) { return child_of(table, "metadata"); }
std::string version_hint_path(std::string_view table) { return child_of(table, "metadata/version-hint.text"); }

std::string version_path(std::string_view table, int64_t version, bool gzip) {
  return path_with(table, version, gzip ? kGzipSuffix : kPlainSuffix);
}

bool is_metadata_file(std::string_view path) {
  return file_name_of(path) == kPlainSuffix.substr(1) ||
         std::ranges::any_of(kSuffixes, [&](std::string_view suffix) { return path.ends_with(suffix); });
}

std::optional<int64_t> folder_version_of(std::string_view path) {
  std::string_view name = file_name_of(path);
  if (!name.starts_with('v')) return std::nullopt;
  name.remove_prefix(1);
  const std::optional<int64_t> version = take_number(name);
  return std::ranges::count(kSuffixes, name) > 0 ? version : std::nullopt;
}

std::optional<int64_t> catalog_version_of(std::string_view path) {
  // A bare UUID, which is the name of a Hadoop catalog's uncommitted file, may also start with digits and a hyphen.
  constexpr size_t kUuidLength = 36;
  std::string_view name = file_name_of(path);
  const bool is_bare_uuid = name.find('.') == kUuidLength && name.find('-') == 8;
  const std::optional<int64_t> version = take_number(name);
  return name.starts_with('-') && is_metadata_file(path) && !is_bare_uuid ? version : std::nullopt;
}

std::optional<ObjectInfo> find_newest_version(ObjectStore& store, const std::string& table, const std::string* known) {
  std::future<std::optional<ObjectInfo>> after_known;
  if (known != nullptr) after_known = overlapped(table, [&] { return find_successor(store, table, *known); });
  // The hint carries a reader over versions that were deleted, and over a change of compression.
  const std::optional<int64_t> hint = read_hint(store, table);
  const bool starts_at_known = known != nullptr && folder_version_of(*known) >= hint;
  std::optional<int64_t> version = starts_at_known ? folder_version_of(*known) : hint;
  std::optional<ObjectInfo> newest;
  if (version && !starts_at_known) newest = find_version(store, table, *version);

  for (int probes = 0; (starts_at_known || newest) && probes < kMostProbes; ++probes) {
    const std::string& path = newest ? newest->path : *known;
    std::optional<ObjectInfo> next;
    if (known != nullptr && hint == version) {
      next = newest ? find_successor(store, table, path) : after_known.get();
    } else {
      next = find_version(store, table, *version + 1);
    }
    if (!next) {
      // Old versions are deleted oldest first, so the next one was never there if this one still is.
      if (auto still_there = store.head(path)) return still_there;
      break;
    }
    newest = std::move(next);
    ++*version;
  }
  return only_one(list_newest(store, table, {.start_after = "v"}, folder_version_of), table);
}

std::optional<ObjectInfo> list_newest_version(ObjectStore& store, const std::string& table, int64_t known) {
  const std::vector<ObjectInfo> newest = list_newest(store, table, {.start_after = "v"}, folder_version_of);
  return newest.size() == 1 && folder_version_of(newest[0].path) >= known ? std::optional(newest[0]) : std::nullopt;
}

std::optional<ObjectInfo> find_newest_catalog_file(ObjectStore& store, const std::string& table) {
  return only_one(list_newest(store, table, {}, catalog_version_of), table);
}

std::optional<std::string> read_metadata_file(ObjectStore& store, const std::string& path) {
  std::optional<std::string> bytes = store.get(path);
  if (!bytes || !is_gzip(*bytes)) return bytes;
  try {
    return gunzip(*bytes);
  } catch (const Error& error) {
    fail(error.kind(), "Cannot read the Iceberg metadata file {}: {}. Restore it from a backup.", path, error.what());
  }
}

}  // namespace lakelet::iceberg
