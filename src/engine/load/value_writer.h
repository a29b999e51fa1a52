#pragma once

#include <duckdb/common/types/vector.hpp>
#include <functional>
#include <string>
#include <vector>

#include "codec/text/numbers.h"
#include "codec/text/text_file.h"
#include "engine/load/settings.h"

namespace lakelet::engine::load {

// Why a value is not loaded.
struct Misfit {
  std::string column{};
  std::string value{};
  std::string cause{};      // a clause about "it", and what to do
  bool is_inexact = false;  // it would fit if it were rounded
};

// What the writers of one column share. It is one thread's.
struct ColumnContext {
  duckdb::ClientContext& client;
  const Settings& settings;
  text::Style style{};
  // From the whole file. It is asked once, at the first value that is in doubt.
  std::function<text::Style()> settle_style{};
  bool is_guess = false;      // then a value fits only if it would have been given the same type
  bool borrows_text = false;  // the cells' text outlasts the vector's rows
  bool is_utc = true;

  Misfit misfit{};
  bool has_dropped_zeros = false;
  std::string ignored_field{};
};

// Puts cells into the vectors of one type, exactly or not at all. Its vectors have JSON in the place of each variant.
class ValueWriter {
 public:
  ValueWriter(const Field& field, std::string path, ColumnContext& context);

  // False if the cell does not fit, and then the context's misfit says why. A value that is ambiguous throws kInvalid.
  bool write(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);

 private:
  bool write_primitive(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  bool read_number(const text::Cell& cell, text::Number& number);
  bool read_number_in_doubt(std::string_view value, text::Number& number);
  bool write_number(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  bool read_moment(std::string_view value, text::Moment& moment);
  bool write_moment(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  bool write_rare_moment(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  bool write_by_cast(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  bool write_spelled(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  bool write_struct(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  bool write_items(const text::Cell& cell, duckdb::Vector& vector, duckdb::idx_t row);
  void settle_style();
  bool refuse(const text::Cell& cell, std::string cause);
  bool refuse_type(const text::Cell& cell);
  bool refuse_rounding(const text::Cell& cell);

  const Type& type_;
  bool is_nullable_;
  std::string path_;
  ColumnContext& context_;
  std::vector<ValueWriter> children_;
  std::vector<std::string> child_names_;
  std::vector<bool> is_written_;
};

// The type of the vectors that a writer fills.
duckdb::LogicalType written_type(const Type& type);

// Appends the value's cells. Their text lies in `texts`.
void append_cells(const duckdb::Value& value, std::string_view name, std::vector<text::Cell>& cells,
                  std::deque<std::string>& texts);
text::CellKind cell_kind_of(const duckdb::LogicalType& type);

}  // namespace lakelet::engine::load
