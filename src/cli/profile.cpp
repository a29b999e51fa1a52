#include "cli/profile.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "cli/descriptor.h"
#include "cli/exit_status.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::cli {
namespace {

constexpr std::string_view kDefaultProfile = "default";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::optional<std::string> default_file() {
  if (const auto folder = environment_variable("XDG_CONFIG_HOME")) return *folder + "/lakelet/config.toml";
  if (const auto home = environment_variable("HOME")) return *home + "/.config/lakelet/config.toml";
  return std::nullopt;
}

// The library takes a line that it cannot read for a switch, and an open quote for part of the value.
void check_line(std::string_view line, size_t number, const std::string& path) {
  const size_t first = line.find_first_not_of(" \t\r");
  if (first == std::string_view::npos || line[first] == '#') return;
  const size_t value = line.find_first_not_of(" \t\r", std::min(line.find('='), line.size()) + 1);
  bool is_sound = line[first] == '[' ? line.find(']') != std::string_view::npos : value != std::string_view::npos;
  if (is_sound && line[first] != '[' && (line[value] == '"' || line[value] == '\''))
    is_sound = line.find(line[value], value + 1) != std::string_view::npos;
  if (is_sound && line.find('\0') == std::string_view::npos) return;
  throw UsageError(format_text(R"(Line {} of {} is neither [a.section] nor key = "value")", number, path));
}

std::vector<CLI::ConfigItem> read_items(const std::string& path) {
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path))
    throw UsageError(
        format_text("Cannot read the configuration {}: {}", path, file ? "it is a folder" : last_system_error()));
  std::stringstream text;
  size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    if (++number == 1 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    check_line(line, number, path);
    text << line << '\n';
  }
  try {
    return CLI::ConfigTOML().from_config(text);
  } catch (const std::exception&) {
    throw UsageError(format_text("A value in {} has a bad escape. Write it in single quotes", path));
  }
}

void add_item(const CLI::ConfigItem& item, Profile& profile) {
  std::vector<std::string> key(item.parents.begin() + 2, item.parents.end());
  key.push_back(item.name);
  Profile::Settings* group = &profile.settings;
  if (key.size() > 1 && (key.front() == "storage_options" || key.front() == "catalog_options")) {
    group = key.front() == "storage_options" ? &profile.storage_options : &profile.catalog_options;
    key.erase(key.begin());
  }
  const std::string name = join(key, ".");
  if (item.inputs.size() != 1 || !group->emplace(name, item.inputs.front()).second)
    throw UsageError(format_text("{} must give {} one value, in quotes", profile.origin, name));
}

}  // namespace

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr && *value != '\0' ? std::optional(value) : std::nullopt;
}

std::vector<SectionItem> read_sections(const std::string& file, std::string_view kind) {
  std::vector<SectionItem> items;
  for (const CLI::ConfigItem& item : read_items(file)) {
    if (item.parents.size() < 2 || item.parents[0] != kind || item.name == "++" || item.name == "--") continue;
    items.push_back({item.parents[1], {item.parents.begin() + 2, item.parents.end()}, item.inputs});
    items.back().key.push_back(item.name);
  }
  return items;
}

Profile read_profile(const std::optional<std::string>& file, const std::optional<std::string>& name) {
  const std::optional<std::string> path = file ? file : default_file();
  std::error_code absent;
  if (!file && !name && (!path || !std::filesystem::exists(*path, absent))) return {};
  if (!path) throw UsageError("A profile needs a configuration file. Name it with --config");

  const std::string wanted = name.value_or(std::string(kDefaultProfile));
  Profile profile{.origin = format_text("Profile {} of {}", wanted, *path)};
  std::set<std::string> names;
  bool has_pipelines = false;
  for (const CLI::ConfigItem& item : read_items(*path)) {
    const bool is_in_profile = item.parents.size() >= 2 && item.parents[0] == "profiles";
    if (is_in_profile) names.insert(item.parents[1]);
    if (item.name == "++" || item.name == "--") continue;  // a section's start and end
    if (is_in_profile) {
      if (item.parents[1] == wanted) add_item(item, profile);
    } else if (item.parents.size() >= 2 && item.parents[0] == kPipelineSections) {
      has_pipelines = true;
    } else if (item.fullname() != "format_version") {
      throw UsageError(format_text("{} has {} outside any [profiles.NAME]", *path, item.fullname()));
    } else if (item.inputs != std::vector<std::string>{"1"}) {
      throw UsageError(format_text("{} has a format_version other than 1. Upgrade Lakelet", *path));
    }
  }
  if ((name || (file && !has_pipelines)) && !names.contains(wanted)) {
    throw UsageError(format_text("{} has no profile '{}'. Choose with --profile among: {}", *path, wanted,
                                 names.empty() ? "none" : join({names.begin(), names.end()}, ", ")));
  }
  return profile;
}

}  // namespace lakelet::cli
