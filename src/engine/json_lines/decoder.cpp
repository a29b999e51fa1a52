#include "engine/json_lines/decoder.h"

#include <charconv>
#include <cmath>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <set>
#include <yyjson.hpp>

#include "engine/types.h"
#include "model/format_text.h"

namespace lakelet::engine {
namespace {

using namespace duckdb_yyjson;  // Its macros name its functions without the namespace.
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::Vector;

constexpr size_t kLongestQuote = 60;

struct Line {
  JsonLines* part;
  size_t number;
  std::unique_ptr<yyjson_doc, void (*)(yyjson_doc*)> document;
};

struct Cell {
  yyjson_val* value;  // nullptr where it is left out
  const Line* line;

  bool is_null() const { return value == nullptr || yyjson_is_null(value); }
};
using Cells = std::vector<Cell>;

void refuse(const Line& line, std::string_view cause) {
  if (!line.part->refusal)
    line.part->refusal.emplace(ErrorKind::kInvalid,
                               format_text("Line {}: {}. No row was written.", line.number, cause));
}

// Of a string or a number. Numbers are kept as they are written, so that a decimal loses no digit.
std::string_view text_of(yyjson_val* value) { return {unsafe_yyjson_get_str(value), unsafe_yyjson_get_len(value)}; }

std::string json_of(yyjson_val* value) {
  size_t size = 0;
  const std::unique_ptr<char, void (*)(void*)> text(yyjson_val_write(value, YYJSON_WRITE_ALLOW_INF_AND_NAN, &size),
                                                    free);
  if (!text) throw std::bad_alloc();
  return {text.get(), size};
}

void refuse_value(const Cell& cell, const Field& field, const std::string& path) {
  const std::string json = json_of(cell.value);
  refuse(*cell.line,
         format_text(R"("{}" is {}, and cannot hold {}{})", path, to_string(field.type),
                     std::string_view(json).substr(0, kLongestQuote), json.size() > kLongestQuote ? "..." : ""));
}

// A cast would round it.
bool has_fraction(std::string_view text) {
  if (text.find_first_of(".eE") == std::string_view::npos) return false;
  std::string plain(text);
  std::erase_if(plain, [](char letter) { return letter <= ' ' || letter == '+' || letter == '_'; });  // as casts allow
  long double number = 0;
  std::from_chars(plain.data(), plain.data() + plain.size(), number);
  return number != std::trunc(number);
}

// A cast makes a number that is too large infinite.
bool has_overflowed(const duckdb::string_t& text, Vector& numbers, size_t row) {
  const bool is_infinite = numbers.GetType() == LogicalType::FLOAT
                               ? std::isinf(FlatVector::GetData<float>(numbers)[row])
                               : std::isinf(FlatVector::GetData<double>(numbers)[row]);
  return is_infinite && text.GetString().find_first_of("iI") == std::string::npos;
}

class Decoder {
 public:
  Decoder(duckdb::ClientContext& context, const Schema& schema) : context_(context), schema_(schema) {
    for (const Field& field : schema.fields) types_.push_back(to_duckdb(field.type));
    types_.resize(2 * types_.size(), LogicalType::BOOLEAN);
    result_.rows = std::make_unique<duckdb::ColumnDataCollection>(context, types_);
    result_.given.resize(schema.fields.size());
  }

  void add(JsonLines& part) {
    part.rows = 0;
    std::string_view rest = part.text;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    for (size_t number = 1; !rest.empty() && !part.refusal; ++number) {
      const std::string_view text = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(text.size() + 1, rest.size()));
      if (text.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      constexpr yyjson_read_flag kFlags = YYJSON_READ_NUMBER_AS_RAW | YYJSON_READ_ALLOW_INF_AND_NAN;
      Line line{&part, number, {yyjson_read(text.data(), text.size(), kFlags), yyjson_doc_free}};
      if (!yyjson_is_obj(yyjson_doc_get_root(line.document.get())))
        return refuse(line, "it is not one JSON object. Send an object a line, in UTF-8");
      lines_.push_back(std::move(line));
      ++part.rows;
      if (lines_.size() == STANDARD_VECTOR_SIZE) flush();
    }
  }

  DecodedLines finish() {
    if (!lines_.empty()) flush();
    return std::move(result_);
  }

 private:
  void flush() {
    Cells objects;
    for (const Line& line : lines_) objects.push_back({yyjson_doc_get_root(line.document.get()), &line});
    const std::vector<Cells> columns = members_of(objects, schema_.fields, "");
    duckdb::DataChunk chunk;
    chunk.Initialize(context_, types_);
    for (size_t i = 0; i < columns.size(); ++i) {
      const Field& field = schema_.fields[i];
      const bool has_default = field.write_default || field.generated_as || field.identity;
      bool* is_given = FlatVector::GetData<bool>(chunk.data[columns.size() + i]);
      for (const Cell& cell : columns[i]) {
        result_.given[i] += (*is_given++ = cell.value != nullptr) ? 1 : 0;
        if (!field.nullable && cell.is_null() && (cell.value != nullptr || !has_default))
          refuse(*cell.line, format_text(R"("{}" is NOT NULL, and needs a value)", field.name));
      }
      convert(columns[i], field, field.name, chunk.data[i]);
    }
    chunk.SetCardinality(lines_.size());
    result_.rows->Append(chunk);
    lines_.clear();
  }

  // By field. What is not an object has none of them.
  static std::vector<Cells> members_of(const Cells& objects, const std::vector<Field>& fields,
                                       const std::string& prefix) {
    std::vector<Cells> members(fields.size());
    for (const Cell& object : objects) {
      for (Cells& cells : members) cells.push_back({nullptr, object.line});
      yyjson_obj_iter keys = yyjson_obj_iter_with(object.value);
      size_t next = 0;
      while (yyjson_val* key = yyjson_obj_iter_next(&keys)) {
        const std::string_view name = text_of(key);
        const auto position = next < fields.size() && fields[next].name == name ? next : position_among(fields, name);
        if (!position || members[*position].back().value != nullptr) {
          refuse(*object.line, format_text(R"("{}{}" is {})", prefix, name.substr(0, kLongestQuote),
                                           position ? "given twice" : "not in the table. Add it with ALTER TABLE"));
          break;
        }
        members[*position].back().value = yyjson_obj_iter_get_val(key);
        next = *position + 1;
      }
    }
    return members;
  }

  void convert(const Cells& cells, const Field& field, const std::string& path, Vector& out) {
    if (cells.empty()) return;
    if (!field.type.is_nested()) return convert_primitives(cells, field, path, out);
    if (field.type.kind == TypeKind::kStruct) {
      const std::vector<Field>& children = field.type.children;
      const std::vector<Cells> members = members_of(cells, children, path + '.');
      for (size_t i = 0; i < children.size(); ++i)
        convert(members[i], children[i], path + '.' + children[i].name, *duckdb::StructVector::GetEntries(out)[i]);
    } else {
      convert_collections(cells, field, path, out);
    }
    for (size_t row = 0; row < cells.size(); ++row) {
      if (field.type.kind == TypeKind::kList ? yyjson_is_arr(cells[row].value) : yyjson_is_obj(cells[row].value))
        continue;
      if (!cells[row].is_null()) refuse_value(cells[row], field, path);
      FlatVector::SetNull(out, row, true);
    }
  }

  void convert_collections(const Cells& cells, const Field& field, const std::string& path, Vector& out) {
    const bool is_map = field.type.kind == TypeKind::kMap;
    Cells keys;
    Cells items;
    auto* entries = FlatVector::GetData<duckdb::list_entry_t>(out);
    for (const Cell& cell : cells) {
      const size_t start = items.size();
      yyjson_arr_iter elements = yyjson_arr_iter_with(is_map ? nullptr : cell.value);
      while (yyjson_val* element = yyjson_arr_iter_next(&elements)) items.push_back({element, cell.line});
      yyjson_obj_iter members = yyjson_obj_iter_with(is_map ? cell.value : nullptr);
      while (yyjson_val* key = yyjson_obj_iter_next(&members)) {
        keys.push_back({key, cell.line});
        items.push_back({yyjson_obj_iter_get_val(key), cell.line});
      }
      *entries++ = {start, items.size() - start};
    }
    duckdb::ListVector::Reserve(out, items.size());
    duckdb::ListVector::SetListSize(out, items.size());
    convert(items, field.type.children.back(), path + '.' + field.type.children.back().name,
            is_map ? duckdb::MapVector::GetValues(out) : duckdb::ListVector::GetEntry(out));
    if (!is_map || keys.empty()) return;
    convert(keys, field.type.children[0], path + ".key", duckdb::MapVector::GetKeys(out));
    check_keys(cells, path, out);
  }

  // As converted, since "1" and "01" are one number.
  void check_keys(const Cells& cells, const std::string& path, Vector& maps) {
    const idx_t count = duckdb::ListVector::GetListSize(maps);
    Vector texts(LogicalType::VARCHAR, count);
    duckdb::VectorOperations::Cast(context_, duckdb::MapVector::GetKeys(maps), texts, count);
    texts.Flatten(count);
    const auto* entries = FlatVector::GetData<duckdb::list_entry_t>(maps);
    for (size_t row = 0; row < cells.size(); ++row) {
      std::set<std::string_view> seen;
      for (idx_t i = entries[row].offset; i < entries[row].offset + entries[row].length; ++i) {
        const duckdb::string_t& key = FlatVector::GetData<duckdb::string_t>(texts)[i];
        if (FlatVector::IsNull(texts, i) || !seen.emplace(key.GetData(), key.GetSize()).second)
          refuse(*cells[row].line, format_text(R"(the map "{}" has a key twice)", path));
      }
    }
  }

  void convert_primitives(const Cells& cells, const Field& field, const std::string& path, Vector& out) {
    const bool is_variant = field.type.kind == TypeKind::kVariant;
    Vector texts(is_variant ? LogicalType::JSON() : LogicalType::VARCHAR, cells.size());
    FlatVector::Validity(texts).Initialize(cells.size());
    auto* text = FlatVector::GetData<duckdb::string_t>(texts);
    for (size_t row = 0; row < cells.size(); ++row) {
      yyjson_val* value = cells[row].value;
      if (cells[row].is_null()) {
        FlatVector::SetNull(texts, row, true);
      } else if (!is_variant && (yyjson_is_str(value) || yyjson_is_raw(value))) {
        text[row] = duckdb::string_t(text_of(value).data(), static_cast<uint32_t>(text_of(value).size()));
        if (field.type.is_integer() && has_fraction(text_of(value))) refuse_value(cells[row], field, path);
      } else {
        text[row] = duckdb::StringVector::AddString(texts, json_of(value));
      }
    }
    Vector values(out.GetType(), cells.size());
    std::string ignored;
    duckdb::VectorOperations::TryCast(context_, texts, values, cells.size(), &ignored);
    values.Flatten(cells.size());
    for (size_t row = 0; row < cells.size(); ++row) {
      if (cells[row].is_null()) continue;
      if (FlatVector::IsNull(values, row) || (field.type.is_floating() && has_overflowed(text[row], values, row)))
        refuse_value(cells[row], field, path);
    }
    duckdb::VectorOperations::Copy(values, out, cells.size(), 0, 0);
  }

  duckdb::ClientContext& context_;
  const Schema& schema_;
  duckdb::vector<LogicalType> types_;
  std::vector<Line> lines_;
  DecodedLines result_;
};

}  // namespace

DecodedLines decode_lines(duckdb::ClientContext& context, const Schema& schema, std::span<JsonLines* const> parts) {
  const auto refused = [&] { return std::ranges::count_if(parts, [](JsonLines* part) { return !!part->refusal; }); };
  for (JsonLines* part : parts) part->refusal.reset();
  // The first pass finds all the refusals, but has kept some rows of those parts.
  for (;;) {
    const auto refused_before = refused();
    Decoder decoder(context, schema);
    for (JsonLines* part : parts) decoder.add(*part);
    DecodedLines decoded = decoder.finish();
    if (refused() == refused_before) return decoded;
  }
}

}  // namespace lakelet::engine
