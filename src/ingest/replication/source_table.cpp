#include "ingest/replication/source_table.h"

#include <xxhash.h>

#include <algorithm>

#include "model/text.h"

namespace lakelet::ingest {
namespace {

constexpr const char* kDefinition = "definition";
constexpr const char* kStorage = "storage";

// One for each count of leading columns, from none to all.
std::vector<int64_t> fingerprints(const SourceTable& table) {
  std::vector<int64_t> prefixes{fingerprint(join(table.key, ","), fingerprint(table.definition))};
  for (const SourceColumn& column : table.columns) {
    prefixes.push_back(fingerprint(column.definition, fingerprint(column.name, prefixes.back())));
  }
  return prefixes;
}

}  // namespace

int64_t fingerprint(std::string_view text, int64_t seed) {
  return static_cast<int64_t>(XXH64(text.data(), text.size(), static_cast<uint64_t>(seed)) >> 2) + 1;
}

bool is_cast_alike(const Type& type) {
  return type.is_integer() || type.kind == TypeKind::kBoolean || type.kind == TypeKind::kDecimal ||
         type.kind == TypeKind::kString;
}

Shape SourceTable::shape() const {
  Shape shape{.key = key, .memo = std::to_string(fingerprints(*this).back())};
  for (const SourceColumn& column : columns) {
    if (column.is_excluded) continue;
    shape.schema.fields.push_back({.name = column.name, .type = column.type});
    if (column.has_known_start && column.earlier_value) shape.earlier_values[column.name] = *column.earlier_value;
  }
  return shape;
}

Position SourceTable::marks() const { return {{kDefinition, fingerprints(*this).back()}, {kStorage, storage}}; }

bool SourceTable::extends(const std::string& memo) const {
  return std::ranges::any_of(fingerprints(*this), [&](int64_t prefix) { return std::to_string(prefix) == memo; });
}

bool SourceTable::continues(const Position& marks) const {
  if (!marks.contains(kDefinition) || !marks.contains(kStorage)) return false;
  const std::vector<int64_t> prefixes = fingerprints(*this);
  size_t count = columns.size();
  while (prefixes[count] != marks.at(kDefinition)) {
    if (count == 0) return false;
    // A rewrite may have filled the added column, as a volatile default does.
    const SourceColumn& added = columns[--count];
    if (!added.is_excluded && (!added.has_known_start || storage != marks.at(kStorage))) return false;
  }
  return true;
}

}  // namespace lakelet::ingest
