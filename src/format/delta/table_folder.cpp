#include "format/delta/table_folder.h"

#include "model/format_text.h"
#include "model/percent_encoding.h"
#include "storage/location.h"

namespace lakelet::delta {
namespace {

bool has_odd_segment(std::string_view path) {
  return path.find("./") != std::string_view::npos || path.find("//") != std::string_view::npos;
}

}  // namespace

int64_t TableFolder::now_millis() const { return to_millis(services.environment->now()); }

std::string TableFolder::log_folder() const { return child_of(location, "_delta_log"); }

std::string TableFolder::log_path(std::string_view name) const { return child_of(log_folder(), name); }

std::string TableFolder::commit_path(int64_t version) const { return log_path(format_text("{:020}.json", version)); }

std::string TableFolder::resolve(std::string_view logged_path) const {
  const std::string path = percent_decode(logged_path);
  if (is_absolute(logged_path)) return normalize_location(path);
  return has_odd_segment(path) ? normalize_location(child_of(location, path)) : child_of(location, path);
}

std::string TableFolder::to_logged_path(std::string_view path) const {
  if (const auto relative = relative_to(location, path)) return percent_encode(*relative, "/=");
  return (is_remote(path) ? "" : "file:") + percent_encode(path, path.starts_with("abfss:") ? "/=:@" : "/=:");
}

std::string_view TableFolder::path_key(std::string_view logged_path, std::string& buffer) const {
  if (logged_path.find('%') == std::string_view::npos && !is_absolute(logged_path)) return logged_path;
  buffer = percent_decode(logged_path);
  if (!is_absolute(logged_path)) return buffer;
  try {
    buffer = normalize_location(buffer);
  } catch (const Error&) {
    // A path that Lakelet cannot reach is an error only for whoever reads the file.
    return buffer;
  }
  return relative_to(location, buffer).value_or(buffer);
}

void TableFolder::refuse_with(ErrorKind kind, std::string_view cause) const {
  fail(kind, "Delta table '{}': {}", location, cause);
}

}  // namespace lakelet::delta
