#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/object_store.h"

// The files in a table's "metadata" folder, as Iceberg's Hadoop catalog names them. `table` is the table's location.
namespace lakelet::iceberg {

// A "vN.metadata.json" that has this property is the folder's last: a catalog commits the table from there on.
inline constexpr const char* kClosedProperty = "lakelet.directory-history.closed";

std::string metadata_folder(std::string_view table);
std::string version_hint_path(std::string_view table);
std::string version_path(std::string_view table, int64_t version, bool gzip = false);

// Whether the name is that of a metadata file, of any naming scheme.
bool is_metadata_file(std::string_view path);
// The N of "vN.metadata.json", compressed or not.
std::optional<int64_t> folder_version_of(std::string_view path);
// The N of "N-uuid.metadata.json", which is how catalogs name them.
std::optional<int64_t> catalog_version_of(std::string_view path);

// The "vN.metadata.json" with the highest N, or nullopt. `known` is one that was the highest before. It lists the
// folder only if neither that nor the version hint is near the end.
std::optional<ObjectInfo> find_newest_version(ObjectStore& store, const std::string& table, const std::string* known);
// The same, in one request. nullopt too if that does not settle it.
std::optional<ObjectInfo> list_newest_version(ObjectStore& store, const std::string& table, int64_t known);
// The "N-uuid.metadata.json" with the highest N, or nullopt. Refuses to choose between two.
std::optional<ObjectInfo> find_newest_catalog_file(ObjectStore& store, const std::string& table);

// The file's JSON, decompressed if need be. nullopt if it is missing.
std::optional<std::string> read_metadata_file(ObjectStore& store, const std::string& path);

}  // namespace lakelet::iceberg
