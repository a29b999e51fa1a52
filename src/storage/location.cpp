#include "storage/location.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <system_error>

#include "model/error.h"
#include "model/text.h"
#include "storage/schemes.h"

namespace lakelet {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_scheme_character(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '+' || c == '-' || c == '.'; }

// Empty if there is none. A colon alone makes no scheme, because file names may hold one.
std::string_view scheme_of(std::string_view location) {
  if (location.empty() || !is_letter(location.front())) return {};
  const auto length = static_cast<size_t>(std::ranges::find_if_not(location, is_scheme_character) - location.begin());
  return location.substr(length).starts_with(":/") ? location.substr(0, length) : std::string_view();
}

auto segments_of(std::string_view path) {
  return path | std::views::split('/') |
         std::views::transform([](auto part) { return std::string_view(part.begin(), part.end()); });
}

std::string working_folder(std::string_view relative) {
  std::error_code error;
  std::string folder = std::filesystem::current_path(error).string();
  if (error) {
    fail(ErrorKind::kInvalid, "Cannot resolve '{}' against the working folder: {}. Give an absolute path.", relative,
         error.message());
  }
  return folder;
}

std::string normalize_local(std::string_view path) {
  std::string result = path.starts_with('/') ? "" : working_folder(path);
  if (result == "/") result.clear();
  for (const std::string_view segment : segments_of(path)) {
    if (segment == "..") {
      result.resize(result.empty() ? 0 : result.rfind('/'));
    } else if (!segment.empty() && segment != ".") {
      result.append("/").append(segment);
    }
  }
  return result.empty() ? "/" : result;
}

std::string normalize_file_uri(std::string_view location, std::string_view rest) {
  if (!rest.starts_with("//")) return normalize_local(rest);
  rest.remove_prefix(2);
  const std::string_view host = rest.substr(0, rest.find('/'));
  if (!host.empty() && !equals_ignoring_case(host, "localhost")) {
    fail(ErrorKind::kInvalid, "'{}' names the host '{}'. Write a local path as file:///folder/file.", location, host);
  }
  return normalize_local("/" + std::string(rest.substr(host.size())));
}

// The host is checked, since credentials go to it.
void check_container(std::string_view location, std::string_view scheme, std::string_view authority) {
  const auto is_plain = [](std::string_view name) {
    return !name.empty() && std::ranges::all_of(name, [](char c) { return is_scheme_character(c) || c == '$'; });
  };
  const size_t at = authority.find('@');
  const bool is_right = scheme == "az" ? is_plain(authority)
                                       : at != std::string_view::npos && is_plain(authority.substr(0, at)) &&
                                             is_plain(authority.substr(at + 1)) &&
                                             authority.find(".dfs.", at) == authority.find('.', at) &&
                                             authority.find('.', at) != std::string_view::npos;
  if (is_right) return;
  fail(ErrorKind::kInvalid,
       "'{}' names no container. Write it as abfss://container@account.dfs.core.windows.net/prefix, or as "
       "az://container/prefix.",
       location);
}

std::string normalize_remote(std::string_view location, std::string_view scheme, std::string_view rest) {
  const std::string_view authority = rest.starts_with("//") ? rest.substr(2, rest.find('/', 2) - 2) : "";
  if (scheme != "s3") check_container(location, scheme, authority);
  if (authority.empty()) fail(ErrorKind::kInvalid, "'{}' names no bucket. Write it as s3://bucket/prefix.", location);
  while (rest.ends_with('/')) rest.remove_suffix(1);
  // Servers and proxies disagree on whether to resolve these.
  if (std::ranges::any_of(segments_of(rest), [](std::string_view part) { return part == "." || part == ".."; })) {
    fail(ErrorKind::kInvalid, "'{}' has a '.' or '..' segment. Write the key without one.", location);
  }
  const std::string root = scheme == "s3" ? std::string(authority) : to_lower(authority);
  return format_text("{}://{}{}", scheme, root, rest.substr(2 + authority.size()));
}

}  // namespace

std::string normalize_location(std::string_view location) {
  if (location.empty()) fail(ErrorKind::kInvalid, "The location is empty. Give a folder or s3://bucket/prefix.");
  if (const size_t nul = location.find('\0'); nul != std::string_view::npos) {
    fail(ErrorKind::kInvalid, "The location that starts '{}' holds a NUL character.", location.substr(0, nul));
  }
  const std::string scheme = to_lower(scheme_of(location));
  if (scheme.empty()) return normalize_local(location);
  const std::string_view rest = location.substr(scheme.size() + 1);
  if (scheme == "file") return normalize_file_uri(location, rest);
  if (const std::string_view own = store_scheme(scheme); !own.empty()) return normalize_remote(location, own, rest);
  fail(ErrorKind::kUnsupported,
       "The storage scheme '{}' of '{}' is not supported. Use a local path, s3://, abfss:// or az://.", scheme,
       location);
}

std::string resolve_links(const std::string& location) {
  if (is_remote(location)) return location;
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(location, error);
  return error ? location : normalize_local(resolved.string());
}

bool is_remote(std::string_view location) {
  const std::string_view scheme = scheme_of(location);
  return !scheme.empty() && !equals_ignoring_case(scheme, "file");
}

bool is_absolute(std::string_view location) { return location.starts_with('/') || !scheme_of(location).empty(); }

std::string child_of(std::string_view folder, std::string_view relative) {
  std::string path;
  path.reserve(folder.size() + 1 + relative.size());
  path.append(folder);
  if (!relative.empty() && !folder.ends_with('/')) path.push_back('/');
  path.append(relative);
  return path;
}

std::string_view parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  if (slash == 0) return path.substr(0, 1);
  const std::string_view scheme = scheme_of(path);
  const bool is_bucket = !scheme.empty() && slash == scheme.size() + 2;
  return is_bucket ? path : path.substr(0, slash);
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::optional<std::string_view> relative_to(std::string_view folder, std::string_view path) {
  if (!path.starts_with(folder)) return std::nullopt;
  const std::string_view rest = path.substr(folder.size());
  if (rest.empty() || folder.ends_with('/')) return rest;
  if (rest.front() != '/') return std::nullopt;
  return rest.substr(1);
}

}  // namespace lakelet
