#include "codec/avro/row_decoder.h"

#include "codec/promotion.h"
#include "codec/stored_field.h"
#include "model/calendar.h"
#include "model/column_builder.h"
#include "model/decimal.h"
#include "model/error.h"
#include "model/java_text.h"

namespace lakelet::avro {
namespace {

constexpr size_t kFullItems = size_t{1} << 20;

std::vector<StoredField> fields_of(const Node& record) {
  std::vector<StoredField> fields;
  for (const Member& member : record.members) fields.push_back({.name = member.name, .id = member.id});
  return fields;
}

struct StoredType {
  Type type;
  int64_t step = 1;
};

// Avro has readers ignore a logical type that they do not know.
StoredType primitive_type(const Node& node) {
  constexpr int64_t kMicrosPerMilli = 1000;
  std::string_view logical = node.logical_type;
  if (logical.starts_with("local-")) logical.remove_prefix(std::string_view("local-").size());
  switch (node.kind) {
    case Kind::kBoolean:
      return {{TypeKind::kBoolean}};
    case Kind::kInt:
      if (logical == "time-millis") return {{TypeKind::kTime}, kMicrosPerMilli};
      return {{logical == "date" ? TypeKind::kDate : TypeKind::kInt32}};
    case Kind::kLong:
      if (logical == "timestamp-millis") return {{TypeKind::kTimestamp}, kMicrosPerMilli};
      if (logical == "timestamp-micros") return {{TypeKind::kTimestamp}};
      if (logical == "timestamp-nanos") return {{TypeKind::kTimestampNs}};
      return {{logical == "time-micros" ? TypeKind::kTime : TypeKind::kInt64}};
    case Kind::kFloat:
      return {{TypeKind::kFloat}};
    case Kind::kDouble:
      return {{TypeKind::kDouble}};
    case Kind::kBytes:
    case Kind::kFixed:
      if (logical == "decimal") return {{TypeKind::kDecimal, node.precision, node.scale}};
      return {{TypeKind::kBinary}};
    default:
      return {{TypeKind::kString}};
  }
}

bool is_loose_promotion(const Type& from, const Type& to) {
  if (to.is_floating()) return from.is_integer() || (from.kind == TypeKind::kFloat && to.kind == TypeKind::kDouble);
  const bool is_decimal = from.kind == TypeKind::kDecimal && from.scale >= 0 && from.scale <= kMaxDecimalDigits;
  return to.kind == TypeKind::kString &&
         (from.is_integer() || from.is_floating() || is_decimal || from.kind == TypeKind::kDate);
}

struct Context {
  bool file_has_ids = false;
  bool promotes_loosely = false;
  size_t items_in_row = 0;
  int64_t empty_items_in_row = 0;
};

// Appends the values of one stored type to the column of one field. All that it is given outlives it.
class ValueReader {
 public:
  ValueReader(const Node& type, const Field& field, ColumnBuilder& column, Context& context)
      : type_(&type), column_(&column), context_(&context), wanted_(field.type.kind) {
    const Node& value = type.non_null();
    if (value.kind == Kind::kUnion)
      fail(ErrorKind::kUnsupported, "it stores \"{}\" as an Avro union of several types", field.name);
    if (wanted_ == TypeKind::kVoid || value.kind == Kind::kNull) return;
    if (value.kind == Kind::kRecord) {
      bind_record(value, field);
    } else if (value.kind == Kind::kArray || value.kind == Kind::kMap) {
      bind_items(value, field);
    } else {
      const StoredType stored = primitive_type(value);
      if (context.promotes_loosely && is_loose_promotion(stored.type, field.type)) {
        promoted_from_ = stored.type;
      } else {
        conversion_.emplace(stored.type, field, stored.step);
      }
    }
  }

  void read(Decoder& in) const {
    const Node* value = in.resolve(*type_);
    if (value == nullptr || wanted_ == TypeKind::kVoid) {
      if (value != nullptr) in.skip(*value);
      return column_->append_null();
    }
    if (promoted_from_) return read_promoted(in, *value);
    switch (value->kind) {
      case Kind::kBoolean:
        return column_->append_bool(in.read_boolean());
      case Kind::kInt:
        return append_number(in.read_int());
      case Kind::kLong:
        return append_number(in.read_long());
      case Kind::kFloat:
        return column_->append_double(in.read_float());
      case Kind::kDouble:
        return column_->append_double(in.read_double());
      case Kind::kBytes:
      case Kind::kString:
        return append_bytes(in.read_bytes());
      case Kind::kFixed:
        return append_bytes(in.read_fixed(value->size));
      case Kind::kEnum:
        return append_bytes(value->symbols[in.read_index(value->symbols.size())]);
      case Kind::kRecord:
        return read_record(in, *value);
      default:
        return read_items(in);
    }
  }

 private:
  struct Default {
    ColumnBuilder* column;
    const Scalar* value;
  };

  void bind_record(const Node& record, const Field& field) {
    const std::vector<StoredField> stored = fields_of(record);
    if (wanted_ == TypeKind::kVariant) {
      variant_ = std::make_unique<Field>(variant_as_stored(field, stored));
    } else if (wanted_ != TypeKind::kStruct) {
      refuse_stored_type("a record", field);
    }
    const std::vector<Field>& children = (variant_ ? *variant_ : field).type.children;
    members_.resize(stored.size());
    for (size_t i = 0; i < children.size(); ++i) {
      if (const std::optional<size_t> position = find_stored(stored, children[i], context_->file_has_ids)) {
        members_[*position].emplace_back(*record.members[*position].type, children[i], column_->child(i), *context_);
      } else if (!is_null(children[i].initial_default)) {
        defaults_.push_back({&column_->child(i), &children[i].initial_default});
      }
    }
  }

  void bind_items(const Node& type, const Field& field) {
    const bool is_list = wanted_ == TypeKind::kList && type.kind == Kind::kArray;
    const std::vector<Member>* parts = wanted_ == TypeKind::kMap ? type.map_members()
                                       : is_list                 ? &type.members
                                                                 : nullptr;
    if (parts == nullptr) refuse_stored_type(type.kind == Kind::kArray ? "an array" : "a map", field);
    for (size_t i = 0; i < parts->size(); ++i)
      item_parts_.emplace_back(*(*parts)[i].type, field.type.children.at(i), column_->child(i), *context_);
  }

  void read_promoted(Decoder& in, const Node& value) const {
    const bool wants_text = wanted_ == TypeKind::kString;
    switch (promoted_from_->kind) {
      case TypeKind::kFloat:
        return wants_text ? column_->append_string(java_text(in.read_float()))
                          : column_->append_double(widen_as_text(in.read_float()));
      case TypeKind::kDouble:
        return column_->append_string(java_text(in.read_double()));
      case TypeKind::kDate:
        return column_->append_string(format_date(in.read_int()));
      case TypeKind::kDecimal: {
        const std::string_view bytes = value.kind == Kind::kFixed ? in.read_fixed(value.size) : in.read_bytes();
        return column_->append_string(format_decimal(unscaled_of(bytes), promoted_from_->scale));
      }
      default:
        break;
    }
    const int64_t integer = in.read_long();
    if (wants_text) return column_->append_string(std::to_string(integer));
    column_->append_double(wanted_ == TypeKind::kFloat ? static_cast<float>(integer) : static_cast<double>(integer));
  }

  void append_number(Int128 stored) const {
    const Int128 value = conversion_->number(stored);
    if (wanted_ == TypeKind::kDecimal) return column_->append_decimal(value);
    if (wanted_ == TypeKind::kDouble) return column_->append_double(static_cast<double>(value));
    column_->append_int(static_cast<int64_t>(value));
  }

  void append_bytes(std::string_view stored) const {
    if (wanted_ == TypeKind::kDecimal) return append_number(unscaled_of(stored));
    column_->append_string(conversion_->bytes(stored));
  }

  void read_record(Decoder& in, const Node& record) const {
    for (size_t i = 0; i < members_.size(); ++i) {
      if (members_[i].empty()) in.skip(*record.members[i].type);
      const Decoder start = in;
      for (const ValueReader& reader : members_[i]) {
        in = start;
        reader.read(in);
      }
    }
    for (const Default& absent : defaults_) absent.column->append(*absent.value);
    column_->end_struct();
  }

  void read_items(Decoder& in) const {
    in.read_items([&] {
      if (++context_->items_in_row > RowDecoder::kMostItemsInRow)
        fail(ErrorKind::kCorrupt, "a row has more than {} items", RowDecoder::kMostItemsInRow);
      const size_t remaining = in.remaining();
      for (const ValueReader& part : item_parts_) part.read(in);
      if (in.remaining() == remaining && ++context_->empty_items_in_row > Decoder::kMostEmptyItems)
        fail(ErrorKind::kCorrupt, "a row has more than {} items that take no bytes", Decoder::kMostEmptyItems);
    });
    column_->end_list();
  }

  const Node* type_;
  ColumnBuilder* column_;
  Context* context_;
  TypeKind wanted_;
  std::optional<Conversion> conversion_;
  std::optional<Type> promoted_from_;
  std::unique_ptr<Field> variant_;
  // For each field of a record, those who want it: none, or several if it is asked for twice.
  std::vector<std::vector<ValueReader>> members_;
  std::vector<Default> defaults_;
  std::vector<ValueReader> item_parts_;
};

}  // namespace

Int128 unscaled_of(std::string_view bytes) {
  Int128 value = !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0 ? -1 : 0;
  for (const char byte : bytes) {
    const Int128 shifted = value << 8;
    if ((shifted >> 8) != value) Decoder::damaged("a decimal takes more than 128 bits");
    value = shifted | static_cast<uint8_t>(byte);
  }
  return value;
}

Field field_of(const std::string& name, const Node& type) {
  const Node& value = type.non_null();
  Field field{.name = name};
  if (value.kind == Kind::kUnion)
    fail(ErrorKind::kUnsupported, "it stores \"{}\" as an Avro union of several types", name);
  if (value.kind == Kind::kNull) return field;
  if (value.kind != Kind::kRecord && value.kind != Kind::kArray && value.kind != Kind::kMap) {
    field.type = primitive_type(value).type;
    if (field.type.kind == TypeKind::kTimestamp && !value.logical_type.starts_with("local-"))
      field.type.kind = TypeKind::kTimestampTz;
    return field;
  }
  const bool is_map = value.kind == Kind::kMap || (value.logical_type == "map" && value.map_members() != nullptr);
  field.type.kind = is_map ? TypeKind::kMap : value.kind == Kind::kArray ? TypeKind::kList : TypeKind::kStruct;
  for (const Member& member : is_map ? *value.map_members() : value.members)
    field.type.children.push_back(field_of(member.name, *member.type));
  return field;
}

bool has_ids(const Node& type) {
  for (const Member& member : type.members) {
    if (member.id || has_ids(*member.type)) return true;
  }
  return false;
}

bool stores(const Node& record, const Field& field) {
  return find_stored(fields_of(record), field, has_ids(record)).has_value();
}

struct RowDecoder::State {
  State(const Node& record, const lakelet::Schema& wanted, bool promotes_loosely)
      : row{.name = "the row", .type = {.kind = TypeKind::kStruct, .children = wanted.fields}},
        columns(row.type),
        context{.file_has_ids = has_ids(record), .promotes_loosely = promotes_loosely},
        reader(record, row, columns, context) {}

  Field row;
  ColumnBuilder columns;
  Context context;
  ValueReader reader;
  size_t items = 0;
};

RowDecoder::RowDecoder(const Node& record, const lakelet::Schema& wanted, bool promotes_loosely)
    : state_(std::make_unique<State>(record, wanted, promotes_loosely)) {}

RowDecoder::~RowDecoder() = default;

void RowDecoder::add_row(Decoder& in) {
  state_->context.items_in_row = 0;
  state_->context.empty_items_in_row = 0;
  state_->reader.read(in);
  state_->items += state_->context.items_in_row;
}

size_t RowDecoder::rows() const { return state_->columns.rows(); }

bool RowDecoder::is_full() const { return state_->items >= kFullItems; }

RowBatch RowDecoder::batch() const { return {.rows = rows(), .columns = state_->columns.view().children}; }

void RowDecoder::clear() {
  state_->columns.clear();
  state_->items = 0;
}

}  // namespace lakelet::avro
