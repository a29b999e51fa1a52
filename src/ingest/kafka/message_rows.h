#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ingest/kafka/avro_messages.h"
#include "ingest/kafka/client.h"
#include "ingest/kafka/fitting.h"
#include "ingest/source.h"

namespace lakelet::ingest::kafka {

struct MessageSettings {
  enum class Format : uint8_t { kDetect, kJson, kDebezium, kAvro };

  Format format = Format::kDetect;
  RegistrySettings registry{};
  int64_t nanos_per_unit = 0;  // of a bare number in a timestamp column
};

// Turns a topic's messages into one table's changes. The columns are the table's, and grow with the messages.
class MessageRows {
 public:
  // Called before a value with no schema widens a column's integers. It may throw kCorrupt.
  using WideningCheck = std::function<void(const Field& column, const Type& wider)>;

  // The first three outlive this.
  MessageRows(const MessageSettings& settings, const SourceOptions& options, TableFeed& feed,
              WideningCheck check_widening = {});

  const std::vector<Field>& columns() const { return row_.children; }
  // Whether the columns have changed since the last call, or the last declare().
  bool take_new_shape() { return !std::exchange(is_declared_, true); }
  void declare();
  // Whether any row had an integer that DOUBLE would round.
  bool has_seen_long_integer() const { return has_seen_long_integer_; }

  // Gives the fault of a malformed message, which leaves no trace. What follows is about the last one.
  std::optional<std::string> read(const Message& message);
  bool truncates() const { return truncates_; }
  bool has_new_row() const { return new_row_ != nullptr; }
  // It leaves the row open.
  void append_new_row(ChangeBatch& batch);
  // When the row changed, in microseconds.
  std::optional<int64_t> time() const { return time_; }
  std::optional<int64_t> period() const;
  void write();

 private:
  struct Decoded {
    Value* value = nullptr;  // nullptr for null
    const DeclaredType* type = nullptr;
  };

  void read_or_throw(const Message& message);
  Fitter fitter_of(Document& document) const;
  Decoded decode(std::string_view bytes, Document& document);
  Decoded decode_json(std::string_view bytes, Document& document);
  const DeclaredType& connect_type(std::string_view schema);
  void read_envelope(const Message& message, Value& envelope, const DeclaredType* type);
  Value* key_row(const Message& message, bool is_required);
  void take_key_from(const Message& message);
  void fit_row(Value& row, const DeclaredType* type, bool may_be_unchanged);
  void grow(Value& row, const DeclaredType* type);
  bool fit_key(Value& row, Document& document);
  void check_columns(const Value& row, const std::vector<Field>& columns) const;
  void adopt(Type row);
  void append_row(const Value& row, ChangeBatch& batch);

  const MessageSettings& settings_;
  const SourceOptions& options_;
  TableFeed& feed_;
  WideningCheck check_widening_;
  std::optional<AvroMessages> avro_;
  std::map<std::string, DeclaredType, std::less<>> connect_types_;  // by their JSON
  Document value_;
  Document key_;

  Type row_{TypeKind::kStruct};
  std::vector<std::string> key_names_;
  std::set<const DeclaredType*> merged_;
  std::vector<size_t> required_;  // the columns of the key, and those that are NOT NULL
  std::string memo_;
  bool has_seen_envelope_;
  bool is_declared_ = false;
  bool has_seen_long_integer_ = false;

  // Of the last message. An update that keeps its key has no old row.
  Value* old_row_ = nullptr;
  Value* new_row_ = nullptr;
  std::vector<size_t> unchanged_;
  bool truncates_ = false;
  std::optional<int64_t> time_;
  size_t bytes_ = 0;
};

}  // namespace lakelet::ingest::kafka
