#include "format/property_values.h"

#include "model/text.h"

namespace lakelet {

std::optional<bool> parse_flag(std::string_view text) {
  if (equals_ignoring_case(text, "true")) return true;
  return equals_ignoring_case(text, "false") ? std::optional(false) : std::nullopt;
}

std::optional<Compression> parse_codec(std::string_view text) {
  const std::string name = to_lower(text);
  if (name == "none" || name == "uncompressed") return Compression::kNone;
  if (name == "snappy") return Compression::kSnappy;
  if (name == "zstd") return Compression::kZstd;
  return name == "gzip" ? std::optional(Compression::kGzip) : std::nullopt;
}

std::string_view text_of(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string_view() : found->second;
}

std::optional<int64_t> integer_of(const Properties& properties, const std::string& key) {
  return parse_integer(text_of(properties, key));
}

void carry_properties(std::span<const char* const> keys, const Properties& from, Properties& to) {
  for (const char* key : keys) {
    to.erase(key);
    if (const auto found = from.find(key); found != from.end()) to.insert(*found);
  }
}

std::string stored_condition(const CheckConstraint& check) {
  const std::string& condition = check.condition.spark_sql;
  return check.null_passes ? "coalesce(" + condition + ", true)" : condition;
}

}  // namespace lakelet
