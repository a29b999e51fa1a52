#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakelet::cli {

// One named group of settings in the configuration file.
struct Profile {
  using Settings = std::map<std::string, std::string, std::less<>>;

  std::string origin{};  // names it in messages
  Settings settings{};
  Settings storage_options{};
  Settings catalog_options{};
};

// A file or a profile that is named must exist. Otherwise the result is empty where there is no default one. Throws
// UsageError, which never quotes a value, since it may be a secret.
Profile read_profile(const std::optional<std::string>& file, const std::optional<std::string>& name);

// The sections that `lakelet ingest` reads, and profiles pass over.
inline constexpr std::string_view kPipelineSections = "pipelines";

struct SectionItem {
  std::string section;           // the NAME of [kind.NAME]
  std::vector<std::string> key;  // its dotted parts
  std::vector<std::string> values;
};

std::vector<SectionItem> read_sections(const std::string& file, std::string_view kind);

// nullopt if it is unset or empty.
std::optional<std::string> environment_variable(const std::string& name);

}  // namespace lakelet::cli
