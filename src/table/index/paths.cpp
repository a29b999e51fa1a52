#include "table/index/paths.h"

#include "model/format_text.h"
#include "storage/location.h"
#include "storage/schemes.h"
#include "table/index/layout.h"

namespace lakelet::index {
namespace {

constexpr std::string_view kInside = "table/";
constexpr std::string_view kLocal = "file/";
constexpr std::string_view kAfterScheme = "://";
constexpr std::string_view kExtension = ".idx";
constexpr size_t kTagDigits = 12;

std::string suffix_of(const Definition& index) {
  return format_text(".{:012x}{}", hash_of(index.signature) >> (64 - 4 * kTagDigits), kExtension);
}

std::string mirrored(const std::string& location, const std::string& data_path) {
  if (const auto relative = relative_to(location, data_path)) return std::string(kInside).append(*relative);
  if (is_remote(data_path)) return std::string(data_path).replace(data_path.find(':'), kAfterScheme.size(), "/");
  return std::string(kLocal) + data_path.substr(1);
}

}  // namespace

std::string index_folder(const std::string& location) { return child_of(location, "_lakelet/index"); }

bool is_indexable(const DataFile& file) {
  // The index of a path that climbs would lie outside the folder.
  return !file.path.empty() && file.encoding == FileEncoding::kParquet && file.path.find("/../") == std::string::npos;
}

std::string index_path(const std::string& location, const std::string& data_path, const Definition& index) {
  return child_of(index_folder(location), mirrored(location, data_path) + suffix_of(index));
}

std::optional<std::string> data_file_of(const std::string& location, std::string_view path) {
  constexpr size_t kSuffixBytes = 1 + kTagDigits + kExtension.size();
  std::string_view name = relative_to(index_folder(location), path).value_or("");
  if (!name.ends_with(kExtension) || name.size() <= kSuffixBytes) return std::nullopt;
  name.remove_suffix(kSuffixBytes);
  if (name.starts_with(kInside)) return child_of(location, name.substr(kInside.size()));
  if (const size_t slash = name.find('/');
      slash != std::string_view::npos && !store_scheme(name.substr(0, slash)).empty())
    return std::string(name).replace(slash, 1, kAfterScheme);
  if (name.starts_with(kLocal)) return std::string(name.substr(kLocal.size() - 1));
  return std::nullopt;
}

bool belongs_to(std::string_view path, const Definition& index) { return path.ends_with(suffix_of(index)); }

std::string identity_of(const std::string& location, const DataFile& file, const Definition& index) {
  return format_text("{}\n{}\n{}", index.signature, file.size_bytes, mirrored(location, file.path));
}

}  // namespace lakelet::index
