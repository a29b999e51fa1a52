#include "format/hudi/log/delete_block.h"

#include <utility>

#include "codec/avro/row_decoder.h"
#include "format/hudi/log/merge_rule.h"
#include "model/column_builder.h"
#include "model/decimal.h"
#include "model/error.h"
#include "model/wording.h"

namespace lakelet::hudi {
namespace {

using avro::Decoder;

constexpr uint32_t kAvroVersion = 3;
constexpr int32_t kWrappedScale = 15;
constexpr int64_t kMicrosPerMilli = 1000;

// The branches of the union that holds an ordering value. Inside an array, the last is another kind of date.
enum class Wrapper : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kDate,
  kDecimal,
  kTime,
  kTimestamp,
  kArray,
};

Wrapper read_wrapper(Decoder& in) {
  return static_cast<Wrapper>(in.read_index(static_cast<size_t>(Wrapper::kArray) + 1));
}

Scalar read_wrapped(Decoder& in, Wrapper wrapper) {
  switch (wrapper) {
    case Wrapper::kNull:
      return {};
    case Wrapper::kBoolean:
      return in.read_boolean();
    case Wrapper::kFloat:
      return double{in.read_float()};
    case Wrapper::kDouble:
      return in.read_double();
    case Wrapper::kBytes:
    case Wrapper::kString:
      return std::string(in.read_bytes());
    case Wrapper::kDecimal:
      return avro::unscaled_of(in.read_bytes());
    default:
      return in.read_long();
  }
}

bool fits(int64_t value, const Type& type) {
  const Int128 limit = Int128{1} << (8 * slot_bytes(type) - 1);
  return value >= -limit && value < limit;
}

// nullopt if it is not a value of the type.
std::optional<Scalar> convert(const Scalar& value, const Type& type, int64_t step) {
  if (is_null(value)) return value;
  if (const auto* number = std::get_if<int64_t>(&value)) {
    const bool is_counted =
        type.is_integer() || type.is_timestamp() || type.kind == TypeKind::kDate || type.kind == TypeKind::kTime;
    int64_t scaled = 0;
    if (!is_counted || __builtin_mul_overflow(*number, step, &scaled) || !fits(scaled, type)) return std::nullopt;
    return scaled;
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) {
    if (type.kind != TypeKind::kDecimal) return std::nullopt;
    return parse_decimal(format_decimal(*unscaled, kWrappedScale), type.precision, type.scale);
  }
  const bool is_alike = std::holds_alternative<bool>(value) ? type.kind == TypeKind::kBoolean
                        : std::holds_alternative<double>(value)
                            ? type.is_floating()
                            : type.kind == TypeKind::kString || type.kind == TypeKind::kBinary;
  return is_alike ? std::optional(value) : std::nullopt;
}

// A plain long in the place of a time counts in the unit that the writer's schema gives the field.
int64_t step_of(const avro::Node& record, const Field& field) {
  const avro::Member* member = record.find(field.stored_name);
  if (member == nullptr) return 1;
  const avro::Node& type = member->type->non_null();
  if (field.type.kind == TypeKind::kStruct) return step_of(type, field.type.children.front());
  return type.logical_type.ends_with("-millis") ? kMicrosPerMilli : 1;
}

class DeleteDecoder {
 public:
  DeleteDecoder(const MergeRule& rule, std::string_view schema) : rule_(rule), rows_(columns_of(rule)) {
    steps_.resize(rule.ordering.size(), 1);
    if (schema.find("-millis") == std::string_view::npos) return;
    const avro::Schema parsed(schema);
    for (size_t i = 0; i < steps_.size(); ++i) steps_[i] = step_of(parsed.root(), rule.ordering[i]);
  }

  BatchBuilder& rows() { return rows_; }

  void add(Decoder& in) {
    if (in.read_index(2) == 0) fail(ErrorKind::kCorrupt, "a delete has a null key");
    add_key(in.read_bytes());
    if (in.read_index(2) == 1) in.read_bytes();  // the partition's path
    add_ordering(in);
    rows_.end_row();
  }

 private:
  static Schema columns_of(const MergeRule& rule) {
    Schema columns;
    for (const Field& field : rule.key) columns.fields.push_back(innermost(field));
    for (const Field& field : rule.ordering) columns.fields.push_back(innermost(field));
    return columns;
  }

  static std::string dotted_name(const Field& field) {
    if (field.type.kind != TypeKind::kStruct) return field.name;
    return field.name + '.' + dotted_name(field.type.children.front());
  }

  // A key of several fields is spelled `a:1,b:__null__`.
  void add_key(std::string_view key) {
    if (rule_.key.size() == 1) return add_key_part(0, key, key);
    std::string_view rest = key;
    for (size_t i = 0; i < rule_.key.size(); ++i) {
      const std::string label = (i == 0 ? "" : ",") + dotted_name(rule_.key[i]) + ':';
      if (!rest.starts_with(label)) refuse_key(key);
      rest.remove_prefix(label.size());
      const bool is_last = i + 1 == rule_.key.size();
      const std::string_view part =
          is_last ? rest : rest.substr(0, rest.find(',' + dotted_name(rule_.key[i + 1]) + ':'));
      rest.remove_prefix(part.size());
      if (part != "__null__") add_key_part(i, part == "__empty__" ? "" : part, key);
    }
  }

  void add_key_part(size_t column, std::string_view text, std::string_view key) {
    const Field& field = innermost(rule_.key[column]);
    if (field.type.kind == TypeKind::kString) return rows_.column(column).append_string(text);
    const std::optional<Scalar> parsed = parse_printed(text, field);
    const std::optional<Scalar> value = parsed ? convert(*parsed, field.type, 1) : std::nullopt;
    if (!value) refuse_key(key);
    rows_.column(column).append(*value);
  }

  [[noreturn]] static void refuse_key(std::string_view key) {
    fail(ErrorKind::kUnsupported, "it deletes the key \"{}\", which is not made of the values of the key fields", key);
  }

  void add_ordering(Decoder& in) {
    values_.clear();
    const Wrapper wrapper = read_wrapper(in);
    if (wrapper != Wrapper::kArray) {
      values_.emplace_back(wrapper, read_wrapped(in, wrapper));
    } else if (in.read_index(2) == 1) {
      in.read_items([&] {
        const Wrapper item = read_wrapper(in);
        values_.emplace_back(item, read_wrapped(in, item));
      });
    }
    const auto says_nothing = [](const auto& entry) {
      return is_null(entry.second) || (entry.first == Wrapper::kInt && std::get<int64_t>(entry.second) == 0);
    };
    if (rule_.ordering.empty() || values_.empty() || (values_.size() == 1 && says_nothing(values_[0]))) return;
    if (values_.size() != rule_.ordering.size()) {
      fail(ErrorKind::kUnsupported, "a delete has {} ordering values, and the table has {} ordering fields",
           values_.size(), rule_.ordering.size());
    }
    for (size_t i = 0; i < values_.size(); ++i) {
      const Field& field = innermost(rule_.ordering[i]);
      const bool is_plain = values_[i].first == Wrapper::kInt || values_[i].first == Wrapper::kLong;
      const std::optional<Scalar> value = convert(values_[i].second, field.type, is_plain ? steps_[i] : 1);
      if (!value && !says_nothing(values_[i])) {
        fail(ErrorKind::kUnsupported, "the ordering value of a delete is not {}, as \"{}\" is",
             with_article(to_string(field.type)), field.name);
      }
      if (value) rows_.column(rule_.key.size() + i).append(*value);
    }
  }

  const MergeRule& rule_;
  BatchBuilder rows_;
  std::vector<int64_t> steps_;
  std::vector<std::pair<Wrapper, Scalar>> values_;
};

}  // namespace

void read_delete_block(FieldReader& in, std::string_view schema, const MergeRule& rule,
                       const SliceLogs::Consumer& consume) {
  const uint32_t version = in.read_int();
  if (version != kAvroVersion) {
    fail(ErrorKind::kUnsupported,
         "it has a delete block of version {}{}, and Lakelet reads only version 3. Compact the table with Hudi first",
         version, version < kAvroVersion ? ", in Kryo's encoding" : "");
  }
  Decoder list(in.read_bytes(in.read_int()));
  DeleteDecoder deletes(rule, schema);
  const auto flush = [&] {
    consume(deletes.rows().batch());
    deletes.rows().clear();
  };
  list.read_items([&] {
    deletes.add(list);
    if (deletes.rows().rows() == SliceLogs::kMostRows) flush();
  });
  if (!list.at_end() || in.remaining() > 0) fail(ErrorKind::kCorrupt, "a block holds more than its deletes");
  if (deletes.rows().rows() > 0) flush();
}

}  // namespace lakelet::hudi
