#include "ingest/kafka/message_rows.h"

#include <algorithm>
#include <utility>

#include "ingest/sql_text.h"
#include "model/calendar.h"
#include "model/error.h"

namespace lakelet::ingest::kafka {
namespace {

using Format = MessageSettings::Format;

// The words of the table's memo. Only where types were guessed may a column of integers become one of fractions.
constexpr std::string_view kGuessed = "guessed types;";
constexpr std::string_view kEnvelopes = "envelopes;";
// Debezium's word for a large value that an update left alone, and the same in base64.
constexpr std::string_view kUnavailable = "__debezium_unavailable_value";
constexpr std::string_view kUnavailableBytes = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
constexpr size_t kMostConnectTypes = 1000;

bool has_member(const Value& object, std::string_view name) {
  for (const Value* member = object.first(); member != object.next(); member = member->next()) {
    if (member->name == name) return true;
  }
  return false;
}

// nullptr for null too.
const Value* member_named(const Value& row, std::string_view name) {
  for (const Value* member = row.first(); member != row.next(); member = member->next()) {
    if (member->kind != ValueKind::kNull && equals_ignoring_case(member->name, name)) return member;
  }
  return nullptr;
}

// A row may well have columns with an envelope's names, but hardly with such values.
bool is_envelope(Value& value) {
  const Value* op = value.find("op");
  if (op == nullptr || op->kind != ValueKind::kString || op->text.size() != 1) return false;
  for (const std::string_view name : {"before", "after"}) {
    if (const Value* image = value.find(name)) return image->kind == ValueKind::kObject;
  }
  const Value* source = value.find("source");
  return (source != nullptr && source->kind == ValueKind::kObject) ||
         (has_member(value, "before") && has_member(value, "after"));
}

bool is_unavailable(const Value& value) {
  if (value.text == kUnavailable || value.text == kUnavailableBytes) return true;
  return value.size == 2 && value.first()->text == kUnavailable;
}

std::optional<int64_t> micros_of(std::optional<int64_t> millis) {
  constexpr int64_t kYear10000 = 253'402'300'800'000;
  return millis && *millis >= 0 && *millis < kYear10000 ? std::optional(*millis * 1000) : std::nullopt;
}

Type time_type_of(std::string_view text) {
  if (parse_date(text)) return {TypeKind::kDate};
  const size_t clock = std::min(text.find(':'), text.size());
  return {text.find_first_of("Z+-", clock) != std::string_view::npos ? TypeKind::kTimestampTz : TypeKind::kTimestamp};
}

bool is_same(const Value& left, const Value& right) {
  return left.kind == right.kind && left.integer == right.integer && left.text == right.text && left.real == right.real;
}

}  // namespace

MessageRows::MessageRows(const MessageSettings& settings, const SourceOptions& options, TableFeed& feed,
                         WideningCheck check_widening)
    : settings_(settings),
      options_(options),
      feed_(feed),
      check_widening_(std::move(check_widening)),
      key_names_(options.key.empty() ? feed.stored_key() : options.key),
      memo_(feed.stored_schema() != nullptr ? feed.stored_memo() : kGuessed),
      has_seen_envelope_(memo_.ends_with(kEnvelopes)) {
  if (!settings.registry.url.empty()) avro_.emplace(settings.registry);
  if (feed.stored_schema() == nullptr) return;
  Type row{TypeKind::kStruct};
  for (const Field& field : feed.stored_schema()->fields) {
    if (!options.excludes(options.address.path, field.name)) row.children.push_back(field);
  }
  adopt(std::move(row));
}

void MessageRows::adopt(Type row) {
  row_ = std::move(row);
  is_declared_ = false;
  required_.clear();
  for (size_t i = 0; i < row_.children.size(); ++i) {
    if (!row_.children[i].nullable || has_name(key_names_, row_.children[i].name)) required_.push_back(i);
  }
}

const DeclaredType& MessageRows::connect_type(std::string_view schema) {
  if (const auto known = connect_types_.find(schema); known != connect_types_.end()) return known->second;
  if (connect_types_.size() >= kMostConnectTypes)
    fail(ErrorKind::kUnavailable, "The messages have had {} schemas", kMostConnectTypes);  // a new source forgets them
  Document document;
  document.parse_json(schema);
  return connect_types_.emplace(schema, DeclaredType::of_connect(document.root())).first->second;
}

MessageRows::Decoded MessageRows::decode_json(std::string_view bytes, Document& document) {
  if (AvroMessages::is_framed(bytes))
    fail(ErrorKind::kCorrupt, "it is not JSON. If it is Avro, set schema.registry.url");
  const bool may_wrap = settings_.format != Format::kJson;
  document.parse_json(bytes, may_wrap);
  Value& root = document.root();
  if (!may_wrap || root.kind != ValueKind::kObject || !has_member(root, "schema")) return {&root};
  // Kafka Connect wraps a value as {"schema": ..., "payload": ...}.
  const Value* schema = root.find("schema");
  if (has_member(root, "payload") && root.first()->next()->next() == root.next()) {
    if (schema == nullptr) return {root.find("payload")};
    if (schema->text.starts_with('{')) return {root.find("payload"), &connect_type(schema->text)};
  }
  document.parse_json(bytes);
  return {&document.root()};
}

MessageRows::Decoded MessageRows::decode(std::string_view bytes, Document& document) {
  Decoded decoded;
  if (avro_ && AvroMessages::is_framed(bytes)) {
    decoded.type = &avro_->decode(bytes, document);
    decoded.value = &document.root();
  } else {
    decoded = decode_json(bytes, document);
  }
  if (decoded.value == nullptr || decoded.value->kind == ValueKind::kNull) return {};
  if (decoded.type != nullptr) decoded.type->interpret(*decoded.value, document);
  return decoded;
}

Fitter MessageRows::fitter_of(Document& document) const {
  return {document, settings_.nanos_per_unit, memo_.starts_with(kGuessed)};
}

std::optional<std::string> MessageRows::read(const Message& message) {
  try {
    read_or_throw(message);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    return error.what();
  }
}

void MessageRows::read_or_throw(const Message& message) {
  old_row_ = new_row_ = nullptr;
  truncates_ = false;
  time_ = micros_of(message.millis);
  bytes_ = message.value ? message.value->size() : 0;
  if (settings_.format == Format::kAvro && message.value && !AvroMessages::is_framed(*message.value))
    fail(ErrorKind::kCorrupt, "it does not start with a zero byte and the id of an Avro schema");
  const Decoded decoded = message.value ? decode(*message.value, value_) : Decoded{};
  if (decoded.value == nullptr) {
    // Debezium's tombstone only repeats the delete before it.
    if (message.key && !key_names_.empty() && !row_.children.empty()) old_row_ = key_row(message, !has_seen_envelope_);
    return;
  }
  if (decoded.value->kind != ValueKind::kObject) fail(ErrorKind::kCorrupt, "it is not an object");
  if (settings_.format == Format::kDebezium || (settings_.format != Format::kJson && is_envelope(*decoded.value)))
    return read_envelope(message, *decoded.value, decoded.type != nullptr ? decoded.type->find("after") : nullptr);
  fit_row(*decoded.value, decoded.type, false);
  new_row_ = decoded.value;
}

void MessageRows::read_envelope(const Message& message, Value& envelope, const DeclaredType* type) {
  const Value* op = envelope.find("op");
  const char letter = op != nullptr && op->text.size() == 1 ? op->text[0] : '?';
  if (std::string_view("crudtm").find(letter) == std::string_view::npos)
    fail(ErrorKind::kCorrupt, R"(its "op" is none of Debezium's)");
  if (!std::exchange(has_seen_envelope_, true)) {
    memo_ += kEnvelopes;
    is_declared_ = false;
  }
  Value* source = envelope.find("source");
  for (const Value* millis : {envelope.find("ts_ms"), source != nullptr ? source->find("ts_ms") : nullptr}) {
    if (millis != nullptr && millis->kind == ValueKind::kInteger && micros_of(millis->integer))
      time_ = micros_of(millis->integer);
  }
  truncates_ = letter == 't';
  if (letter == 't' || letter == 'm') return;
  if (key_names_.empty() && message.key) take_key_from(message);

  Value* before = letter == 'u' || letter == 'd' ? envelope.find("before") : nullptr;
  Value* after = letter != 'd' ? envelope.find("after") : nullptr;
  if (letter != 'd' && (after == nullptr || after->kind != ValueKind::kObject))
    fail(ErrorKind::kCorrupt, R"(it has no row in "after")");
  if (before != nullptr && before->kind != ValueKind::kObject) fail(ErrorKind::kCorrupt, R"(its "before" is no row)");
  if (key_names_.empty() && (letter == 'u' || letter == 'd')) {
    if (before == nullptr)
      fail(ErrorKind::kCorrupt, R"(it changes a row, but has neither a key nor "before". Pass --key)");
    fit_row(*before, type, false);
  } else if (letter == 'd') {
    if (row_.children.empty()) return;
    if (before == nullptr || !fit_key(*before, value_)) before = key_row(message, true);
  }
  if (after != nullptr) fit_row(*after, type, letter == 'u');
  if (after != nullptr && before != nullptr && !key_names_.empty()) {
    const auto stays = [&](const std::string& name) {
      const Value* old = member_named(*before, name);
      return old == nullptr || is_same(*old, *member_named(*after, name));
    };
    if (std::ranges::all_of(key_names_, stays) || !fit_key(*before, value_)) before = nullptr;
  } else if (after != nullptr && before != nullptr) {
    fitter_of(value_).fit_members(*before, row_.children);  // the new row may have widened it
  }
  old_row_ = before;
  new_row_ = after;
}

void MessageRows::take_key_from(const Message& message) {
  Value* key = nullptr;
  try {
    key = decode(*message.key, key_).value;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
  if (key == nullptr || key->kind != ValueKind::kObject) return;
  for (const Value* member = key->first(); member != key->next(); member = member->next())
    key_names_.emplace_back(member->name);
  adopt(std::move(row_));
}

// A key of one column may be its bare value, in JSON or as plain text.
Value* MessageRows::key_row(const Message& message, bool is_required) {
  if (!message.key) fail(ErrorKind::kCorrupt, "it deletes a row, but does not give its key");
  Value given{.kind = ValueKind::kString, .text = *message.key};
  try {
    Value* key = decode(*message.key, key_).value;
    if (key != nullptr && key->kind == ValueKind::kObject && fit_key(*key, key_)) return key;
    if (key != nullptr) given = *key;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    if (AvroMessages::is_framed(given.text) || !is_utf8(given.text)) given.kind = ValueKind::kObject;
  }
  if (key_names_.size() == 1 && given.kind != ValueKind::kObject && given.kind != ValueKind::kArray) {
    std::string text(given.text);
    value_.clear();
    const size_t row = value_.add(ValueKind::kObject, {});
    Value& member = value_.at(value_.add(given.kind, key_names_[0]));
    member.integer = given.integer;
    member.real = given.real;
    member.text = value_.keep(std::move(text));
    value_.close(row);
    if (fit_key(value_.root(), value_)) return &value_.root();
  }
  if (is_required)
    fail(ErrorKind::kCorrupt, "it deletes a row, but its key is no value of ({})", join(key_names_, ", "));
  return nullptr;
}

bool MessageRows::fit_key(Value& row, Document& document) {
  for (Value* member = row.first(); member != row.next(); member = member->next())
    member->column = has_name(key_names_, member->name) ? 0 : kSkipped;
  const auto is_given = [&](const std::string& name) { return member_named(row, name) != nullptr; };
  return std::ranges::all_of(key_names_, is_given) && fitter_of(document).fit_members(row, row_.children);
}

void MessageRows::fit_row(Value& row, const DeclaredType* type, bool may_be_unchanged) {
  unchanged_.clear();
  for (Value* member = row.first(); member != row.next(); member = member->next()) {
    if (!options_.excluded.empty() && options_.excludes(options_.address.path, member->name)) {
      member->column = kSkipped;
    } else if (has_seen_envelope_ && is_unavailable(*member)) {
      if (!may_be_unchanged) fail(ErrorKind::kCorrupt, R"(Debezium did not have the value of "{}")", member->name);
      member->column = kSkipped;
      if (const std::optional<size_t> column = position_among(row_.children, member->name))
        unchanged_.push_back(*column);
    }
  }
  const bool is_new_type = type != nullptr && !merged_.contains(type);
  if (is_new_type || !is_declared_ || !fitter_of(value_).fit_members(row, row_.children)) return grow(row, type);
  size_t found = 0;
  for (const Value* member = row.first(); member != row.next() && found < required_.size(); member = member->next()) {
    if (member->kind != ValueKind::kNull) found += std::ranges::count(required_, static_cast<size_t>(member->column));
  }
  if (found < required_.size()) check_columns(row, row_.children);
}

void MessageRows::grow(Value& row, const DeclaredType* type) {
  Fitter fitter = fitter_of(value_);
  Type grown = row_;
  if (type != nullptr) merge_declared(grown, type->type);
  std::erase_if(grown.children,
                [&](const Field& field) { return options_.excludes(options_.address.path, field.name); });
  fitter.widen(grown, row, memo_.starts_with(kGuessed));
  for (size_t i = 0; i < grown.children.size(); ++i) {
    Field& field = grown.children[i];
    const Value* value = member_named(row, field.name);
    const bool is_new = i >= row_.children.size();
    if (!is_new && field.type.is_floating() && has_name(key_names_, field.name)) field.type = row_.children[i].type;
    if (!is_new || value == nullptr || !has_name(options_.time_columns, field.name)) continue;
    if (value->kind == ValueKind::kString) field.type = time_type_of(value->text);
    if (value->kind == ValueKind::kInteger) field.type = {TypeKind::kTimestampTz};
  }
  if (!fitter.fit_members(row, grown.children)) fail(ErrorKind::kCorrupt, "{}", fitter.misfit());
  check_columns(row, grown.children);
  for (size_t i = 0; type == nullptr && check_widening_ && i < row_.children.size(); ++i) {
    const Type& wider = grown.children[i].type;
    if (widening_of(row_.children[i].type, wider) != Widening::kNone) check_widening_(row_.children[i], wider);
  }
  if (type != nullptr) merged_.insert(type);
  if (grown != row_) adopt(std::move(grown));
}

void MessageRows::check_columns(const Value& row, const std::vector<Field>& columns) const {
  for (const std::string& name : key_names_) {
    const Value* value = member_named(row, name);
    if (value == nullptr || value->kind == ValueKind::kObject || value->kind == ValueKind::kArray)
      fail(ErrorKind::kCorrupt, R"(it has no value for key column "{}")", name);
  }
  for (const Field& field : columns) {
    if (!field.nullable && member_named(row, field.name) == nullptr)
      fail(ErrorKind::kCorrupt, R"(it has no value for "{}", which is NOT NULL)", field.name);
  }
  if (columns.empty()) fail(ErrorKind::kCorrupt, "it has no value to make a column of");
  if (!options_.period_column.empty() && !position_among(columns, options_.period_column))
    fail(ErrorKind::kCorrupt, R"(it has no "{}" for --snapshot-by)", options_.period_column);
}

std::optional<int64_t> MessageRows::period() const {
  const Value* value = new_row_ != nullptr ? member_named(*new_row_, options_.period_column) : nullptr;
  if (value == nullptr || value->column == kSkipped) return std::nullopt;
  const Type& type = row_.children[static_cast<size_t>(value->column)].type;
  if (type.kind == TypeKind::kString) return feed_.period_of(std::string(value->fitted_text), type);
  return feed_.period_of(static_cast<int64_t>(value->fitted_number), type);
}

void MessageRows::append_row(const Value& row, ChangeBatch& batch) {
  for (const Value* member = row.first(); member != row.next(); member = member->next()) {
    const auto column = static_cast<size_t>(member->column);
    if (member->column != kSkipped) append(*member, row_.children[column].type, batch.column(column));
  }
}

void MessageRows::append_new_row(ChangeBatch& batch) {
  append_row(*new_row_, batch);
  for (const size_t column : unchanged_) batch.keep_unchanged(column);
  for (const Value* value = new_row_; value != new_row_->next() && !has_seen_long_integer_; ++value)
    has_seen_long_integer_ = value->kind == ValueKind::kInteger && !is_exact_as_double(value->integer);
}

void MessageRows::declare() {
  if (take_new_shape())
    feed_.declare({.schema = {row_.children}, .key = key_names_, .has_every_column = false, .memo = memo_});
}

void MessageRows::write() {
  if (truncates_) feed_.truncate();
  if (old_row_ == nullptr && new_row_ == nullptr) return;
  declare();
  if (old_row_ != nullptr) {
    append_row(*old_row_, feed_.batch());
    feed_.end_row(new_row_ != nullptr ? RowKind::kMovedFrom : RowKind::kDelete, bytes_);
  }
  if (new_row_ == nullptr) return;
  append_new_row(feed_.batch());
  feed_.end_row(RowKind::kUpsert, bytes_);
}

}  // namespace lakelet::ingest::kafka
