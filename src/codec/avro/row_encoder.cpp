#include "codec/avro/row_encoder.h"

#include <algorithm>

#include "model/column_builder.h"
#include "model/error.h"

namespace lakelet::avro {
namespace {

[[noreturn]] void refuse(std::string_view name) {
  fail(ErrorKind::kUnsupported, R"(a value of "{}" does not fit its Avro type)", name);
}

// Two's complement, big-endian, in `size` bytes or else as few as hold it.
std::string bytes_of(Int128 unscaled, size_t size) {
  std::string bytes;
  do {
    bytes += static_cast<char>(unscaled);
    unscaled >>= 8;
  } while (size > 0 ? bytes.size() < size : unscaled != ((bytes.back() & 0x80) != 0 ? -1 : 0));
  std::ranges::reverse(bytes);
  return bytes;
}

void encode_nested(Encoder& out, const Node& node, const Field& field, const ColumnView& column, size_t row) {
  const std::vector<Field>& children = field.type.children;
  if (field.type.kind == TypeKind::kStruct) {
    if (node.kind != Kind::kRecord || node.members.size() != children.size()) refuse(field.name);
    for (size_t i = 0; i < children.size(); ++i)
      encode_value(out, *node.members[i].type, children[i], column.children[i], column.slot(row));
    return;
  }
  const std::vector<Member>* members = field.type.kind == TypeKind::kMap ? node.map_members() : &node.members;
  if (members == nullptr || members->size() != children.size()) refuse(field.name);
  const auto& items = column.value<ListEntry>(row);
  out.begin_items(items.length);
  for (size_t item = items.offset; item < items.offset + items.length; ++item) {
    for (size_t i = 0; i < children.size(); ++i)
      encode_value(out, *(*members)[i].type, children[i], column.children[i], item);
  }
  out.end_items();
}

void encode_text(Encoder& out, const Node& node, const Field& field, std::string_view text) {
  if (node.kind == Kind::kString || node.kind == Kind::kBytes) return out.write_bytes(text);
  if (node.kind == Kind::kFixed && node.size == text.size()) return out.write_fixed(text);
  const auto symbol = std::ranges::find(node.symbols, text);
  if (symbol == node.symbols.end()) refuse(field.name);
  out.write_long(symbol - node.symbols.begin());
}

}  // namespace

const Node* encode_branch(Encoder& out, const Node& node, bool is_present, std::string_view name) {
  const auto fits = [&](const Node& type) { return (type.kind != Kind::kNull) == is_present; };
  if (node.kind != Kind::kUnion && fits(node)) return is_present ? &node : nullptr;
  for (size_t i = 0; node.kind == Kind::kUnion && i < node.members.size(); ++i) {
    if (!fits(*node.members[i].type)) continue;
    out.write_long(static_cast<int64_t>(i));
    return is_present ? node.members[i].type : nullptr;
  }
  refuse(name);
}

void encode_value(Encoder& out, const Node& node, const Field& field, const ColumnView& column, size_t row) {
  const Node* type = encode_branch(out, node, field.type.kind != TypeKind::kVoid && column.is_valid(row), field.name);
  if (type == nullptr) return;
  if (field.type.is_nested()) return encode_nested(out, *type, field, column, row);
  if (field.type.kind == TypeKind::kString) return encode_text(out, *type, field, column.value<StringRef>(row).view());
  const Scalar value = scalar_at(column, field.type, row);
  if (const auto* text = std::get_if<std::string>(&value)) return encode_text(out, *type, field, *text);
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return encode_text(out, *type, field, bytes_of(*unscaled, type->kind == Kind::kFixed ? type->size : 0));
  if (const auto* flag = std::get_if<bool>(&value); flag != nullptr && type->kind == Kind::kBoolean)
    return out.write_boolean(*flag);
  const auto* integer = std::get_if<int64_t>(&value);
  if (integer != nullptr && (type->kind == Kind::kInt || type->kind == Kind::kLong)) return out.write_long(*integer);
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr || (type->kind != Kind::kFloat && type->kind != Kind::kDouble)) refuse(field.name);
  type->kind == Kind::kFloat ? out.write_float(static_cast<float>(*real)) : out.write_double(*real);
}

}  // namespace lakelet::avro
