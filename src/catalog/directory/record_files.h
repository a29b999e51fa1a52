#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/records.h"

// The directory catalog keeps each record in a file.
namespace lakelet::records {

// Relative to a namespace's folder.
inline constexpr std::string_view kNamespace = "_lakelet/namespace.json";
// Relative to a name's folder.
inline constexpr std::string_view kFolder = "_lakelet";
inline constexpr std::string_view kView = "_lakelet/view.json";
inline constexpr std::string_view kLink = "_lakelet/link.json";
inline constexpr std::string_view kTombstone = "_lakelet/dropped.json";
inline constexpr std::string_view kStaged = "_lakelet/staged.json";  // another engine may write a new table here
inline constexpr std::string_view kOwner = "_lakelet/owner.json";
inline constexpr std::string_view kTenants = "_lakelet/tenants";

// Conditional puts that settle an unknown outcome by reading back, so `bytes` must hold a fresh id. False if the
// condition failed.
bool create(ObjectStore& store, const std::string& path, const std::string& bytes);
bool replace(ObjectStore& store, const std::string& path, const std::string& bytes, const std::string& etag);
// Creates or replaces the record with what `edit` makes of the stored one. False if that gives nullopt.
bool edit(ObjectStore& store, const std::string& path,
          const std::function<std::optional<std::string>(const std::optional<std::string>&)>& edit);

}  // namespace lakelet::records
