#include "cli/lake_flags.h"

#include <algorithm>

#include "cli/flag_values.h"
#include "cli/profile.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::cli {
namespace {

constexpr int kMaxThreads = 4096;

std::string required(const std::string& value, const char* complaint) {
  if (value.empty()) throw UsageError(complaint);
  return value;
}

SqlDialect parse_dialect(const std::string& name) {
  if (equals_ignoring_case(name, "duckdb")) return SqlDialect::kDuckDb;
  if (equals_ignoring_case(name, "spark")) return SqlDialect::kSpark;
  throw UsageError(format_text("--dialect needs duckdb or spark, not '{}'", name));
}

// A switch that is given has an empty value.
bool parse_read_only(const std::string& value) {
  if (value.empty() || value == "1" || equals_ignoring_case(value, "true")) return true;
  if (value == "0" || equals_ignoring_case(value, "false")) return false;
  throw UsageError(format_text("--read-only needs true or false, not '{}'", value));
}

// What a flag, a variable or a profile can give.
struct Setting {
  std::string_view flag;
  const char* variable;
  std::string_view key;
  void (*apply)(const std::string& value, Options& options);
};

constexpr Setting kSettings[] = {
    {"--lake", "LAKELET_LAKE", "lake",
     [](const std::string& value, Options& options) {
       options.lake = required(value, "--lake needs a folder or a bucket prefix");
     }},
    {"--catalog", "LAKELET_CATALOG", "catalog",
     [](const std::string& value, Options& options) { options.catalog = value; }},
    {"--catalog-name", "LAKELET_CATALOG_NAME", "catalog_name",
     [](const std::string& value, Options& options) {
       options.catalog_name = required(value, "--catalog-name needs a name");
     }},
    {"--memory-limit", "LAKELET_MEMORY_LIMIT", "memory_limit",
     [](const std::string& value, Options& options) {
       parse_size("--memory-limit", value);
       options.memory_limit = value;
     }},
    {"--threads", "LAKELET_THREADS", "threads",
     [](const std::string& value, Options& options) {
       options.threads = parse_whole_number("--threads", value, 1, kMaxThreads);
     }},
    {"--dialect", "LAKELET_DIALECT", "dialect",
     [](const std::string& value, Options& options) { options.dialect = parse_dialect(value); }},
    {"--read-only", "LAKELET_READ_ONLY", "read_only",
     [](const std::string& value, Options& options) { options.read_only = parse_read_only(value); }},
};

std::optional<std::string> flag_or_variable(const Arguments& arguments, std::string_view flag, const char* variable) {
  const auto given = arguments.find(flag);
  return given != arguments.end() ? given->second : environment_variable(variable);
}

void apply(const Setting& setting, const Arguments& arguments, const Profile& profile, Options& options) {
  const std::optional<std::string> value = flag_or_variable(arguments, setting.flag, setting.variable);
  const auto stored = profile.settings.find(setting.key);
  if (!value && stored == profile.settings.end()) return;
  try {
    setting.apply(value ? *value : stored->second, options);
  } catch (const UsageError& error) {
    if (arguments.contains(setting.flag)) throw;
    throw UsageError(format_text("{}: {}", value ? setting.variable : profile.origin, error.what()));
  }
}

constexpr const char* kAzureCredentials[] = {"AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_ACCOUNT_KEY",
                                             "AZURE_STORAGE_SAS_TOKEN", "AZURE_CLIENT_SECRET"};

// Half of one set of credentials is no use with half of another.
void add_stored_options(const Profile& profile, std::map<std::string, std::string>& options) {
  const auto is_given = [&](const std::string& name) { return options.contains(name) || environment_variable(name); };
  const auto is_azure_credential = [](const std::string& name) {
    return std::ranges::count(kAzureCredentials, name) > 0;
  };
  const bool has_aws_credentials = is_given("AWS_ACCESS_KEY_ID") || is_given("AWS_PROFILE");
  const bool has_azure_credentials = std::ranges::any_of(kAzureCredentials, is_given);
  for (const auto& [name, value] : profile.storage_options) {
    const bool is_aws_credential = name.ends_with("_KEY_ID") || name.ends_with("_ACCESS_KEY") ||
                                   name == "AWS_SESSION_TOKEN" || name == "AWS_PROFILE";
    const bool is_hidden = is_aws_credential ? has_aws_credentials : has_azure_credentials && is_azure_credential(name);
    if (!is_given(name) && !is_hidden) options.emplace(name, value);
  }
}

}  // namespace

std::vector<Flag> lake_flags() {
  return {
      {"--lake", "URI", "A folder or bucket prefix (default: $LAKELET_LAKE, or ./lake)"},
      {"--catalog", "URI", "sqlite:PATH, postgresql://..., http(s)://... or glue: (default: the lake's folders)"},
      {"--catalog-name", "NAME", "The catalog's name in three-part names (default: lake)"},
      {"--catalog-option", "KEY=VALUE", "A setting of the catalog, such as warehouse=prod; may be repeated", true},
      {"--storage-option", "KEY=VALUE", "In place of a storage variable, such as AWS_REGION; may be repeated", true},
      {"--profile", "NAME", "Take settings from this profile of the configuration (default: default)"},
      {"--config", "FILE", "The configuration (default: ~/.config/lakelet/config.toml)"},
      {"--read-only", "", "Refuse every statement that would change the lake or its catalog"},
      {"--memory-limit", "SIZE", "The memory to use before spilling to disk, such as 2GB"},
      {"--threads", "N", "The number of threads (default: one for each core)"},
  };
}

std::map<std::string, std::string> pairs_of(const Arguments& arguments, std::string_view flag) {
  std::map<std::string, std::string> pairs;
  for (auto [given, end] = arguments.equal_range(flag); given != end; ++given) {
    const size_t equals = given->second.find('=');
    if (equals == 0 || equals == std::string::npos) throw UsageError(format_text("{} needs KEY=VALUE", flag));
    pairs[given->second.substr(0, equals)] = given->second.substr(equals + 1);
  }
  return pairs;
}

Options lake_options(const Arguments& arguments) {
  const Profile profile = read_profile(flag_or_variable(arguments, "--config", "LAKELET_CONFIG"),
                                       flag_or_variable(arguments, "--profile", "LAKELET_PROFILE"));
  for (const auto& [key, value] : profile.settings) {
    if (std::ranges::count(kSettings, key, &Setting::key) == 0)
      throw UsageError(format_text("{} has the unknown setting '{}'", profile.origin, key));
  }
  Options options;
  for (const Setting& setting : kSettings) apply(setting, arguments, profile, options);
  options.storage_options = pairs_of(arguments, "--storage-option");
  add_stored_options(profile, options.storage_options);
  options.catalog_options = pairs_of(arguments, "--catalog-option");
  // They may hold a secret, which is not for another catalog.
  const auto own_catalog = profile.settings.find("catalog");
  if (own_catalog == profile.settings.end() || own_catalog->second == options.catalog)
    options.catalog_options.insert(profile.catalog_options.begin(), profile.catalog_options.end());
  return options;
}

}  // namespace lakelet::cli
