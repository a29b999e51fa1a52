#pragma once

#include <cstddef>
#include <memory>

#include "codec/avro/decoder.h"
#include "codec/avro/schema.h"
#include "model/column_view.h"
#include "model/schema.h"

namespace lakelet::avro {

// Of a decimal: two's complement, big-endian, of any length.
Int128 unscaled_of(std::string_view bytes);
// The field that holds the values of a type. Throws kUnsupported for a union of several.
Field field_of(const std::string& name, const Node& type);
// At any depth.
bool has_ids(const Node& type);
// Whether `record` stores this field of a table.
bool stores(const Node& record, const Field& field);

// Decodes records into columns of a table's fields, which match and convert as record_file.h describes.
class RowDecoder {
 public:
  // Of all arrays and maps in one row.
  static constexpr size_t kMostItemsInRow = size_t{1} << 26;

  // `record` outlives this. With `promotes_loosely`, an integer also reads as a float, and a number or a date as a
  // string, all as in promotion.h.
  RowDecoder(const Node& record, const lakelet::Schema& wanted, bool promotes_loosely = false);
  ~RowDecoder();

  // Copies what it needs of the bytes.
  void add_row(Decoder& in);
  size_t rows() const;
  // Whether the rows have so many items that more should not be added.
  bool is_full() const;
  // Valid until the next change.
  RowBatch batch() const;
  void clear();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakelet::avro
