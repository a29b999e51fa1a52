#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/column_builder.h"

namespace lakelet::hudi {

// Spells record keys as Hudi's key generators do: a lone value, or `a:1,b:__empty__`.
struct RecordKeys {
  std::vector<Field> fields{};  // printable, and named as hoodie.properties has them
  bool names_fields = false;

  // As FileGroups::spell_keys.
  void spell(std::span<const ColumnView> columns, size_t rows, bool are_stored, ColumnBuilder& out) const;
  // Whether spell() could have made it, as far as the forms that writers differ in go.
  bool has_form_of(std::string_view key) const;
};

// The texts of the fields' values, or nothing if one is NULL or empty. A value that looks like a label misleads it.
std::vector<std::string_view> parts_of_key(const std::vector<Field>& fields, std::string_view key);

}  // namespace lakelet::hudi
