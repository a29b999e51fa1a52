#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <orc/Type.hh>
#include <orc/Vector.hh>
#include <vector>

#include "codec/stored_field.h"
#include "model/column_builder.h"

namespace lakelet::orc_file {

bool has_ids(const orc::Type& type);
// The field that holds the values of a type.
Field field_of(const std::string& name, const orc::Type& type);
std::vector<StoredField> fields_of(const orc::Type& record);

// The library's vectors, by column id.
using Vectors = std::map<uint64_t, const orc::ColumnVectorBatch*>;

// Presents one of the library's vectors as a field's column. The type and the field outlive it.
class Column {
 public:
  // `stored` is nullptr where the file lacks the field.
  Column(const orc::Type* stored, const Field& field, bool file_has_ids);

  // Adds the ids of the columns that the library has to decode.
  void select(std::list<uint64_t>& ids) const;
  // Valid until the vectors change, or the next call.
  ColumnView view(const Vectors& vectors, size_t rows);

 private:
  void bind_struct(bool file_has_ids);
  void bind_items(bool file_has_ids);

  const uint64_t* validity_of(const orc::ColumnVectorBatch& vector, size_t rows);
  const void* primitive_values(const orc::ColumnVectorBatch& vector, size_t rows);
  template <typename Slot, typename ValueAt>
  const void* fill(const orc::ColumnVectorBatch& vector, size_t rows, const ValueAt& value_at);
  template <typename NumberAt>
  const void* fill_numbers(const orc::ColumnVectorBatch& vector, size_t rows, const NumberAt& number_at);

  const orc::Type* stored_;
  const Field* field_;
  std::unique_ptr<Field> variant_;
  std::vector<Column> children_;
  std::optional<Conversion> conversion_;
  std::optional<ColumnBuilder> defaults_;
  std::vector<std::byte> slots_;
  std::vector<uint64_t> validity_;
};

}  // namespace lakelet::orc_file
