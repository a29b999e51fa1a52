#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/scalar.h"

// A message's key or value, whichever its encoding. In this folder, kCorrupt says that a message is malformed, with a
// cause that quotes none of its values.
namespace lakelet::ingest::kafka {

enum class ValueKind : uint8_t {
  kNull,
  kBoolean,  // in `integer`
  kInteger,
  kNumber,  // any other of JSON's, or a decimal, in `text`
  kReal,
  kString,
  kBytes,
  kDate,  // in days
  kTimestamp,
  kObject,
  kArray,
};

// Values lie in one array, each followed by its members.
struct Value {
  ValueKind kind = ValueKind::kNull;
  uint32_t size = 1;        // with all below it
  std::string_view name{};  // in its object
  std::string_view text{};
  int64_t integer = 0;
  double real = 0;

  // As its column takes it; see fit().
  int32_t column = 0;
  std::string_view fitted_text{};
  Int128 fitted_number = 0;

  Value* first() { return this + 1; }
  const Value* first() const { return this + 1; }
  Value* next() { return this + size; }
  const Value* next() const { return this + size; }
  // nullptr if it is absent or null, or this is no object.
  Value* find(std::string_view member);
};

class Document {
 public:
  static constexpr size_t kMostDepth = 64;
  static constexpr size_t kMostValues = size_t{1} << 20;
  // Of what keep() holds. A decimal of a few bytes can have thousands of digits.
  static constexpr size_t kMostKeptBytes = size_t{256} << 20;

  Document();
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document();

  Value& root() { return values_.front(); }

  // With `skips_schema`, an object in the member "schema" becomes a string of its JSON.
  void parse_json(std::string_view json, bool skips_schema = false);

  void clear();
  // Gives its index.
  size_t add(ValueKind kind, std::string_view name);
  Value& at(size_t index) { return values_[index]; }
  // After its members.
  void close(size_t index) { values_[index].size = static_cast<uint32_t>(values_.size() - index); }
  // Until the next clear().
  std::string_view keep(std::string text);

 private:
  struct Parser;

  std::vector<Value> values_;
  std::deque<std::string> texts_;
  size_t text_bytes_ = 0;
  std::unique_ptr<Parser> parser_;
};

void append_json(std::string& out, const Value& value);
bool is_utf8(std::string_view text);
std::optional<std::string> from_base64(std::string_view text);
std::string to_base64(std::string_view bytes);

}  // namespace lakelet::ingest::kafka
