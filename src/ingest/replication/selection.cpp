#include "ingest/replication/selection.h"

#include <algorithm>

#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest {
namespace {

// Splits a.b,"c.d" into {{a, b}, {c.d}}.
std::vector<std::vector<std::string>> parse_names(const std::string& setting, std::string_view list) {
  std::vector<std::vector<std::string>> names{{""}};
  char quote = 0;
  for (size_t at = 0; at < list.size(); ++at) {
    const char letter = list[at];
    if (quote == 0 && (letter == '"' || letter == '`')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      const bool is_doubled = at + 1 < list.size() && list[at + 1] == quote;
      if (is_doubled) names.back().back() += list[++at];
      if (!is_doubled) quote = 0;
    } else if (quote == 0 && letter == ',') {
      names.push_back({""});
    } else if (quote == 0 && letter == '.') {
      names.back().emplace_back();
    } else {
      names.back().back() += letter;
    }
  }
  for (const std::vector<std::string>& parts : names) {
    if (quote != 0 || parts.size() > 2 || parts.front().empty() || parts.back().empty()) {
      fail(ErrorKind::kInvalid, "{}={} is not a list of names. Put a name with a dot or a comma in double quotes",
           setting, list);
    }
  }
  return names;
}

template <typename T>
bool has(const std::vector<T>& list, const T& wanted) {
  return std::find(list.begin(), list.end(), wanted) != list.end();
}

}  // namespace

Selection::Selection(const Address& address, std::string default_schema, bool spans_schemas)
    : default_schema_(std::move(default_schema)) {
  std::vector<std::vector<std::string>> named;
  std::vector<std::vector<std::string>> skipped;
  for (const auto& [setting, value] : address.settings) {
    if (setting != "table" && setting != "skip" && setting != "as_text" && (setting != "schema" || !spans_schemas)) {
      other_settings_[setting] = value;
      continue;
    }
    for (const std::vector<std::string>& parts : parse_names(setting, value)) {
      if (setting == "table") named.push_back(parts);
      if (setting == "skip") skipped.push_back(parts);
      if (setting == "schema") schemas_.push_back(join(parts, "."));
      if (setting == "as_text") as_text_.push_back(join(parts, "."));
    }
  }
  if (!spans_schemas) schemas_ = {default_schema_};
  if (schemas_.size() == 1) default_schema_ = schemas_.front();
  const auto qualify = [&](const std::vector<std::string>& parts) {
    return TableName{.schema = parts.size() == 2 ? parts.front() : default_schema_, .name = parts.back()};
  };
  for (const auto& parts : named) named_.push_back(qualify(parts));
  for (const auto& parts : skipped) skipped_.push_back(qualify(parts));
}

bool Selection::includes(const TableName& table) const {
  if (!named_.empty()) return has(named_, table);
  return !has(skipped_, table) && (schemas_.empty() || has(schemas_, table.schema));
}

std::string Selection::lake_name(const TableName& table) const {
  return is_one_table() || table.schema == default_schema_ ? table.name : table.schema + "_" + table.name;
}

bool Selection::wants_text(const TableName& table, std::string_view column) const {
  return has(as_text_, std::string(column)) || has(as_text_, lake_name(table) + "." + std::string(column));
}

std::string Selection::tables_text() const {
  std::vector<std::string> parts = schemas_;
  for (const TableName& table : named_) parts.push_back("+" + table.text());
  for (const TableName& table : skipped_) parts.push_back("-" + table.text());
  std::sort(parts.begin(), parts.end());
  return join(parts, ",");
}

std::string Selection::columns_text() const { return join(as_text_, ","); }

std::string in_quotes(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char letter : text) result.append(letter == quote ? 2 : 1, letter);
  return result + quote;
}

}  // namespace lakelet::ingest
