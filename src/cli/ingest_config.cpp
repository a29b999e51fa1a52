#include "cli/ingest_config.h"

#include <algorithm>

#include "cli/profile.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::cli {
namespace {

std::string with_variables(std::string text, const std::string& origin) {
  for (size_t start = 0; (start = text.find("${", start)) != std::string::npos;) {
    const size_t end = text.find('}', start);
    if (end == std::string::npos) break;
    const std::string name = text.substr(start + 2, end - start - 2);
    const std::optional<std::string> value = environment_variable(name);
    if (!value) throw UsageError(format_text("{} needs the variable {}, which is not set", origin, name));
    text.replace(start, end + 1 - start, *value);
    start += value->size();
  }
  return text;
}

void add(const SectionItem& item, std::span<const Flag> flags, const std::string& origin, Arguments& arguments) {
  const std::string& group = item.key.front();
  const bool is_pair = item.key.size() > 1 && (group == "options" || group == "properties");
  std::string name = !is_pair ? "--" + join(item.key, ".") : group == "options" ? "--option" : "--property";
  std::ranges::replace(name, '_', '-');
  if (name == "--source") name = "SOURCE";
  const auto flag = std::ranges::find(flags, name, &Flag::name);
  if (flag == flags.end())
    throw UsageError(format_text("{} has the unknown setting '{}'", origin, join(item.key, ".")));
  const std::string prefix = is_pair ? join({item.key.begin() + 1, item.key.end()}, ".") + "=" : "";
  if (!flag->repeats && (item.values.size() != 1 || arguments.contains(name)))
    throw UsageError(format_text("{} must give {} one value", origin, group));
  for (const std::string& value : item.values) {
    if (flag->value_name.empty() && value != "true" && value != "false")
      throw UsageError(format_text("{} must give {} true or false", origin, group));
    if (!flag->value_name.empty() || value == "true") arguments.emplace(name, prefix + with_variables(value, origin));
  }
}

}  // namespace

std::vector<NamedPipeline> read_pipelines(const std::string& file, std::span<const Flag> flags) {
  std::vector<NamedPipeline> pipelines;
  for (const SectionItem& item : read_sections(file, kPipelineSections)) {
    auto pipeline = std::ranges::find(pipelines, item.section, &NamedPipeline::name);
    if (pipeline == pipelines.end()) pipeline = pipelines.insert(pipeline, {item.section, {}});
    add(item, flags, format_text("Pipeline {} of {}", item.section, file), pipeline->arguments);
  }
  if (pipelines.empty()) throw UsageError(format_text("{} has no [pipelines.NAME]", file));
  return pipelines;
}

}  // namespace lakelet::cli
