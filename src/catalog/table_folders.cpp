#include "catalog/table_folders.h"

#include <algorithm>

#include "model/error.h"
#include "storage/location.h"

namespace lakelet {
namespace {

constexpr size_t kLongestStemBytes = 64;
constexpr size_t kRandomDigits = 32;

bool is_plain(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-'; }

// It never starts with '_', which marks hidden folders such as _delta_log.
std::string stem_of(std::string_view name) {
  std::string stem;
  for (const char c : name.substr(0, kLongestStemBytes)) {
    if (is_plain(c) || !stem.empty()) stem.push_back(is_plain(c) ? c : '_');
  }
  return stem.empty() ? "x" : stem;
}

std::string without_account(std::string abfss) {
  const size_t at = abfss.find('@');
  return abfss.erase(at, abfss.find('/', at) - at).replace(0, abfss.find(':'), "az");
}

}  // namespace

std::optional<std::string> locate_in(const std::string& folder, const std::string& location) {
  if (const auto relative = relative_to(folder, location)) return std::string(*relative);
  const std::string resolved = resolve_links(location);
  if (const auto relative = relative_to(resolve_links(folder), resolved)) return std::string(*relative);
  // An az:// location does not name its account, so it may be that of any abfss:// one.
  if (folder.starts_with("az://") && location.starts_with("abfss://"))
    return locate_in(folder, without_account(location));
  if (folder.starts_with("abfss://") && location.starts_with("az://"))
    return locate_in(without_account(folder), location);
  return std::nullopt;
}

std::string warehouse_of(const CatalogAddress& address) {
  const auto option = address.options.find("warehouse");
  return option == address.options.end() ? address.lake : normalize_location(option->second);
}

std::string new_table_folder(Environment& environment, const std::string& warehouse, const TableName& name) {
  std::string digits = environment.random_uuid();
  std::erase(digits, '-');
  return child_of(child_of(warehouse, stem_of(name.space)), stem_of(name.name) + "-" + digits);
}

bool is_generated_folder(const std::string& warehouse, const std::string& location) {
  const std::optional<std::string_view> relative = relative_to(warehouse, location);
  if (!relative || std::ranges::count(*relative, '/') != 1) return false;
  const std::string_view name = file_name_of(location);
  const size_t dash = name.find_last_not_of("0123456789abcdef");
  return dash != std::string_view::npos && name[dash] == '-' && name.size() - dash - 1 == kRandomDigits;
}

std::string folder_of_metadata(const std::string& metadata_location) {
  const std::string file = normalize_location(metadata_location);
  const std::string_view folder = parent_of(file);
  return std::string(file_name_of(folder) == "metadata" ? parent_of(folder) : folder);
}

void check_outside_warehouse(const std::string& warehouse, const TableName& name, const std::string& location) {
  if (!locate_in(location, warehouse)) return;
  fail(ErrorKind::kInvalid,
       "Table {} cannot have the LOCATION '{}': the lake lies in that folder. Use a folder of the table's own.",
       name.to_string(), location);
}

void delete_table_folder(Formats& formats, const TableName& name, const std::string& folder) {
  formats.forget(folder);
  try {
    formats.services().store->remove_folder(folder);
  } catch (const Error& error) {
    fail(ErrorKind::kOutcomeUnknown, "Table {} was dropped, but not all of its files in '{}' were deleted. {}",
         name.to_string(), folder, error.what());
  }
}

}  // namespace lakelet
