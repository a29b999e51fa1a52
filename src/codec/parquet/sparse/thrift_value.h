#pragma once

#include <cstdint>
#include <string_view>

#include "codec/parquet/sparse/input.h"

namespace lakelet::parquet::sparse {

// The next value of an input in Thrift's compact protocol. Read it at most once; a field or an element that its visitor
// does not read is skipped. Throws kCorrupt if it has another type.
class ThriftValue {
 public:
  // A struct.
  explicit ThriftValue(Input& input) : ThriftValue(input, kStruct, 0) {}

  bool flag() {
    begin(type_ == kTrue || type_ == kFalse);
    return type_ == kTrue;
  }
  int64_t integer() {
    begin(type_ == kI16 || type_ == kI32 || type_ == kI64);
    return zigzag();
  }
  int64_t count() {
    const int64_t value = integer();
    require_sound(value >= 0, "count or offset");
    return value;
  }
  std::string_view text() {
    begin(type_ == kBinary);
    return input_.take(input_.varint());
  }

  // Calls `visit(id, value)`.
  template <typename Visit>
  void fields(const Visit& visit) {
    begin(type_ == kStruct);
    int16_t id = 0;
    for (uint8_t header = input_.byte(); header != 0; header = input_.byte()) {
      id = static_cast<int16_t>(header >> 4 != 0 ? id + (header >> 4) : zigzag());
      ThriftValue field(input_, header & kNibble, depth_ + 1);
      visit(id, field);
      field.skip();
    }
  }

  template <typename Visit>
  void elements(const Visit& visit) {
    begin(type_ == kList);
    const uint8_t header = input_.byte();
    const uint8_t type = header & kNibble;
    for (uint64_t left = header >> 4 == kNibble ? input_.varint() : header >> 4; left > 0; --left) {
      // Only a field's header holds a boolean itself.
      ThriftValue element(input_, type == kTrue || type == kFalse ? kByte : type, depth_ + 1);
      visit(element);
      element.skip();
    }
  }

 private:
  static constexpr uint8_t kTrue = 1, kFalse = 2, kByte = 3, kI16 = 4, kI32 = 5, kI64 = 6, kDouble = 7, kBinary = 8,
                           kList = 9, kStruct = 12;
  static constexpr uint8_t kNibble = 15;
  static constexpr int kDeepest = 16;

  ThriftValue(Input& input, uint8_t type, int depth) : input_(input), type_(type), depth_(depth) {}

  void begin(bool has_type) {
    require_sound(has_type && depth_ <= kDeepest, "footer or page header");
    is_read_ = true;
  }

  int64_t zigzag() {
    const uint64_t value = input_.varint();
    return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
  }

  void skip() {
    if (is_read_ || type_ == kTrue || type_ == kFalse) return;
    if (type_ == kByte || type_ == kDouble) {
      input_.take(type_ == kByte ? 1 : sizeof(double));
    } else if (type_ == kBinary) {
      text();
    } else if (type_ == kList) {
      elements([](ThriftValue&) {});
    } else if (type_ == kStruct) {
      fields([](int, ThriftValue&) {});
    } else {
      integer();
    }
  }

  Input& input_;
  uint8_t type_;
  int depth_;
  bool is_read_ = false;
};

}  // namespace lakelet::parquet::sparse
