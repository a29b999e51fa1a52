#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codec/text/settings.h"

namespace lakelet::engine::load {

enum class FileType : uint8_t { kCsv, kTsv, kJson, kParquet, kOrc, kAvro, kBinary };
enum class ExtraColumns : uint8_t { kRefuse, kIgnore, kAdd };

struct Settings {
  text::Settings text{};
  std::optional<FileType> file_type{};
  std::vector<std::pair<std::string, std::string>> types{};  // of new columns, as SQL spells them
  std::vector<std::string> excluded{};
  std::vector<std::string> never_null{};
  ExtraColumns extra_columns = ExtraColumns::kRefuse;
  bool keeps_names = false;
  bool allows_rounding = false;
  bool ignores_errors = false;
  std::string rejects{};

  std::string option(std::string_view name, std::string_view value = {}) const { return text.option(name, value); }
};

// By the names of lakelet::load_settings(). Throws kInvalid for another name, or a wrong value.
Settings parse_settings(const std::map<std::string, std::string>& given, bool is_copy);

// By the ending of its name, before any .gz or .zst.
std::optional<FileType> file_type_of(std::string_view path);

}  // namespace lakelet::engine::load
