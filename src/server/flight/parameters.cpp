#include "server/flight/parameters.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "engine/dialect/cursor.h"
#include "model/error.h"
#include "server/arrow_errors.h"

namespace lakelet::server::flight {
namespace {

using arrow::Type;

constexpr size_t kValuesPerInsert = 20'000;

std::shared_ptr<arrow::DataType> arrow_type_of(const std::string& type) {
  const std::pair<std::string_view, std::shared_ptr<arrow::DataType>> plain[] = {
      {"BOOLEAN", arrow::boolean()},
      {"TINYINT", arrow::int8()},
      {"SMALLINT", arrow::int16()},
      {"INTEGER", arrow::int32()},
      {"BIGINT", arrow::int64()},
      {"HUGEINT", arrow::int64()},
      {"FLOAT", arrow::float32()},
      {"DOUBLE", arrow::float64()},
      {"BLOB", arrow::binary()},
      {"DATE", arrow::date32()},
      {"TIME", arrow::time64(arrow::TimeUnit::MICRO)},
      {"TIMESTAMP", arrow::timestamp(arrow::TimeUnit::MICRO)},
      {"TIMESTAMP WITH TIME ZONE", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")}};
  for (const auto& [name, known] : plain) {
    if (name == type) return known;
  }
  constexpr std::string_view kDecimal = "DECIMAL(";
  if (!type.starts_with(kDecimal) || !type.ends_with(')')) return arrow::utf8();
  return arrow::decimal128(std::stoi(type.substr(kDecimal.size())), std::stoi(type.substr(type.find(',') + 1)));
}

std::string blob_text(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += format_text("\\x{:02x}", static_cast<unsigned char>(byte));
  return text;
}

Parameter parameter_of(const arrow::Scalar& value) {
  if (!value.is_valid) return {};
  const arrow::DataType& type = *value.type;
  const auto bytes = [&] { return dynamic_cast<const arrow::BaseBinaryScalar&>(value).view(); };
  if (arrow::is_string(type.id()) || type.id() == Type::STRING_VIEW) return std::string(bytes());
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = dynamic_cast<const arrow::DecimalType&>(type);
    return TypedText{format_text("DECIMAL({},{})", std::min(decimal.precision(), 38), decimal.scale()),
                     value.ToString()};
  }
  if (arrow::is_integer(type.id()))
    return type.id() == Type::UINT64 ? Parameter(TypedText{"UBIGINT", value.ToString()})
                                     : int64_t{std::stoll(value.ToString())};
  switch (type.id()) {
    case Type::BOOL:
      return dynamic_cast<const arrow::BooleanScalar&>(value).value;
    case Type::FLOAT:
      return TypedText{"FLOAT", value.ToString()};
    case Type::DOUBLE:
      return dynamic_cast<const arrow::DoubleScalar&>(value).value;
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return TypedText{"BLOB", blob_text(bytes())};
    case Type::DATE32:
    case Type::DATE64:
      return TypedText{"DATE", value.ToString()};
    case Type::TIME32:
    case Type::TIME64:
      return TypedText{"TIME", value.ToString()};
    case Type::TIMESTAMP: {
      const auto& time = dynamic_cast<const arrow::TimestampType&>(type);
      const std::string text =
          arrow::TimestampScalar(dynamic_cast<const arrow::TimestampScalar&>(value).value, time.unit()).ToString();
      if (!time.timezone().empty()) return TypedText{"TIMESTAMPTZ", text + "+00"};
      return TypedText{time.unit() == arrow::TimeUnit::NANO ? "TIMESTAMP_NS" : "TIMESTAMP", text};
    }
    case Type::DICTIONARY:
      return parameter_of(*checked(dynamic_cast<const arrow::DictionaryScalar&>(value).GetEncodedValue()));
    case Type::DENSE_UNION:
    case Type::SPARSE_UNION:
      return parameter_of(*dynamic_cast<const arrow::UnionScalar&>(value).child_value());
    default:
      fail(ErrorKind::kUnsupported, "A parameter of type {} is not supported. Send it as text, or use bulk ingest",
           type.ToString());
  }
}

// The length of "INSERT ... VALUES", if only one list of `count` question marks follows, and no other precedes it.
std::optional<size_t> plain_insert_length(const std::string& statement, size_t count) {
  const std::vector<dialect::Token> tokens = dialect::tokenize(statement);
  dialect::Cursor cursor(statement, tokens);
  if (count == 0 || !cursor.at("INSERT [OR] [REPLACE] INTO")) return std::nullopt;
  while (!cursor.at_end() && !cursor.at("VALUES|SELECT|FROM|WITH|WHERE")) cursor.skip();
  if (!cursor.accept("VALUES")) return std::nullopt;
  const size_t length = cursor.previous_end();
  for (size_t i = 0; i < count; ++i) {
    if (!cursor.accept(i == 0 ? "(" : ",") || cursor.take().text != "?") return std::nullopt;
  }
  return cursor.accept(") [;]") && cursor.at_end() ? std::optional(length) : std::nullopt;
}

}  // namespace

std::shared_ptr<arrow::Schema> parameter_schema(const std::vector<std::string>& types) {
  arrow::FieldVector fields;
  for (const std::string& type : types)
    fields.push_back(arrow::field(format_text("${}", fields.size() + 1), arrow_type_of(type)));
  return arrow::schema(std::move(fields));
}

void append_parameters(const arrow::RecordBatch& batch, ParameterRows& rows) {
  check(batch.ValidateFull());
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    std::vector<Parameter>& values = rows.emplace_back();
    for (const auto& column : batch.columns()) values.push_back(parameter_of(*checked(column->GetScalar(row))));
  }
}

std::vector<BoundStatement> for_each_row(const std::string& statement, ParameterRows rows) {
  std::vector<BoundStatement> statements;
  const std::optional<size_t> length = rows.size() > 1 ? plain_insert_length(statement, rows[0].size()) : std::nullopt;
  for (std::vector<Parameter>& row : rows) {
    if (!length) {
      statements.push_back({statement, std::move(row)});
      continue;
    }
    if (statements.empty() || statements.back().values.size() >= kValuesPerInsert)
      statements.push_back({.text = statement.substr(0, *length)});
    BoundStatement& insert = statements.back();
    insert.text += insert.values.empty() ? " (?" : ", (?";
    for (size_t i = 1; i < row.size(); ++i) insert.text += ", ?";
    insert.text += ')';
    insert.values.insert(insert.values.end(), std::make_move_iterator(row.begin()), std::make_move_iterator(row.end()));
  }
  if (statements.size() > 1) {
    statements.insert(statements.begin(), {.text = "BEGIN"});
    statements.push_back({.text = "COMMIT"});
  }
  return statements;
}

}  // namespace lakelet::server::flight
