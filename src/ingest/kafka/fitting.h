#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ingest/kafka/document.h"
#include "model/column_builder.h"

// Values into columns, in two steps, so that a message that does not fit leaves no half of a row.
namespace lakelet::ingest::kafka {

// A member with this `column` is left out.
inline constexpr int32_t kSkipped = -1;

class Fitter {
 public:
  // `nanos_per_unit` is that of a bare number in a timestamp column, or 0 to refuse one. Where `is_guessed`, nobody
  // has asked for DOUBLE, so it takes no integer that it would round.
  Fitter(Document& document, int64_t nanos_per_unit, bool is_guessed)
      : document_(document), nanos_per_unit_(nanos_per_unit), is_guessed_(is_guessed) {}

  // Prepares the value for append(), or gives false if the type cannot hold it exactly.
  bool fit(Value& value, const Type& type);
  // Likewise, for an object's members.
  bool fit_members(Value& object, const std::vector<Field>& fields);
  // Why the last one failed.
  const std::string& misfit() const { return misfit_; }

  // The type that a column of only this value would have; kVoid where nothing tells.
  Type guess(Value& value);
  // Adds the fields that the value needs, and widens integers; with `is_guessed` to fractions too.
  void widen(Type& type, Value& value, bool is_guessed);

 private:
  bool convert(Value& value, const Type& type);
  bool to_text(Value& value);
  bool to_time(Value& value, const Type& type) const;
  bool to_bytes(Value& value, const Type& type);
  bool fit_items(Value& value, const Type& type);
  bool has_required_fields(const Value& object, const Type& type);

  Document& document_;
  int64_t nanos_per_unit_;
  bool is_guessed_;
  std::string misfit_;
};

inline bool is_exact_as_double(int64_t integer) {
  constexpr int64_t kAlwaysExact = int64_t{1} << 53;
  if (integer >= -kAlwaysExact && integer <= kAlwaysExact) return true;
  return static_cast<Int128>(static_cast<double>(integer)) == integer;
}

enum class Widening : uint8_t { kNone, kToIntegers, kToOtherNumbers };

// The most that has become of an integer, at any depth. `to` has grown from `from`.
Widening widening_of(const Type& from, const Type& to);

// The value was last fitted to this type.
void append(const Value& value, const Type& type, ColumnBuilder& column);

// Adds the fields of `declared` to `type`, and takes its wider types.
void merge_declared(Type& type, const Type& declared);

}  // namespace lakelet::ingest::kafka
