#include "format/hudi/keys/record_keys.h"

#include <array>
#include <charconv>

#include "format/hudi/keys/java_text.h"
#include "format/hudi/text_parts.h"
#include "model/error.h"

namespace lakelet::hudi {
namespace {

constexpr std::string_view kNullPart = "__null__";
constexpr std::string_view kEmptyPart = "__empty__";

// The text of one value at a time.
class Printer {
 public:
  std::string_view print(const ColumnView& column, const Type& type, size_t row) {
    if (type.kind == TypeKind::kString) return column.value<StringRef>(row).view();
    if (type.kind == TypeKind::kInt32) return print(column.value<int32_t>(row));
    if (type.kind == TypeKind::kInt64 || type.is_timestamp()) return print(column.value<int64_t>(row));
    return other_ = printed(scalar_at(column, type, row), type);
  }

 private:
  std::string_view print(int64_t number) {
    return {digits_.data(), std::to_chars(digits_.begin(), digits_.end(), number).ptr};
  }

  std::array<char, 20> digits_{};
  std::string other_;
};

// Such a value would give two different keys one text.
void refuse_if_ambiguous(std::string_view value, const Field& field, const std::vector<std::string>& labels) {
  bool is_ambiguous = value == kNullPart || value == kEmptyPart;
  for (size_t i = 1; i < labels.size() && !is_ambiguous; ++i)
    is_ambiguous = value.find(labels[i]) != std::string_view::npos;
  if (!is_ambiguous) return;
  fail(ErrorKind::kInvalid, R"(Hudi's record key cannot hold the value '{}' of "{}" unmistakably. Use another value)",
       value, field.name);
}

}  // namespace

void RecordKeys::spell(std::span<const ColumnView> columns, size_t rows, bool are_stored, ColumnBuilder& out) const {
  std::vector<std::string> labels;
  for (const Field& field : fields) labels.push_back((labels.empty() ? "" : ",") + field.name + ':');
  Printer printer;
  std::string key;
  for (size_t row = 0; row < rows; ++row) {
    key.clear();
    for (size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      const bool is_valid = columns[i].is_valid(row);
      if (!is_valid && !are_stored) {
        fail(ErrorKind::kInvalid,
             R"(NOT NULL constraint failed: "{}" is in the record key, so it cannot be NULL. Give it a value)",
             field.name);
      }
      const std::string_view value = is_valid ? printer.print(columns[i], field.type, row) : kNullPart;
      if (value.empty() && fields.size() == 1 && !are_stored)
        fail(ErrorKind::kInvalid, R"(Hudi's record key "{}" cannot be empty. Give it a value)", field.name);
      if (!names_fields) {
        out.append_string(value);
        break;
      }
      if (field.type.kind == TypeKind::kString && !are_stored) refuse_if_ambiguous(value, field, labels);
      key += labels[i];
      key += value.empty() ? kEmptyPart : value;
    }
    if (names_fields) out.append_string(key);
  }
}

std::vector<std::string_view> parts_of_key(const std::vector<Field>& fields, std::string_view key) {
  if (key.find(kNullPart) != std::string_view::npos || key.find(kEmptyPart) != std::string_view::npos) return {};
  if (!key.starts_with(fields.front().name + ':')) return std::vector(fields.size() == 1 ? 1 : 0, key);
  std::vector<std::string_view> parts;
  for (size_t i = 0; i < fields.size(); ++i) {
    key.remove_prefix(fields[i].name.size() + (i == 0 ? 1 : 2));
    const size_t end = i + 1 == fields.size() ? key.size() : key.find(',' + fields[i + 1].name + ':');
    if (end == std::string_view::npos) return {};
    parts.push_back(key.substr(0, end));
    key.remove_prefix(end);
  }
  return parts;
}

bool RecordKeys::has_form_of(std::string_view key) const {
  if (names_fields && !key.starts_with(fields.front().name + ':')) return false;
  for (const Field& field : fields) {
    if (!field.type.is_timestamp()) continue;
    std::string_view value = key;
    if (names_fields) {
      const size_t label = (',' + std::string(key)).find(',' + field.name + ':');
      if (label == std::string::npos) return false;
      value.remove_prefix(label + field.name.size() + 1);
    }
    value = value.substr(0, value.find(','));
    if (value != kNullPart && !parse_integer(value)) return false;
  }
  return true;
}

}  // namespace lakelet::hudi
