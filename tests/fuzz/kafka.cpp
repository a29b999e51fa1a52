#include "ingest/kafka/avro_values.h"
#include "ingest/kafka/fitting.h"
#include "model/error.h"
#include "targets.h"

namespace lakelet::fuzz {
namespace {

using namespace ingest::kafka;

void make_row(Document& message, const DeclaredType* declared) {
  Value& value = message.root();
  Fitter fitter(message, 1000, true);
  Type type;
  if (declared == nullptr) {
    type = fitter.guess(value);
  } else {
    declared->interpret(value, message);
    type = declared->type;
    fitter.widen(type, value, false);
  }
  if (!fitter.fit(value, type)) fail(ErrorKind::kCorrupt, "{}", fitter.misfit());
  ColumnBuilder column(type);
  append(value, type, column);
}

}  // namespace

// A message of JSON, and then on a line of its own perhaps Kafka Connect's schema of it. Or else "a", an Avro schema,
// a line end and a value.
void kafka_message(std::string_view bytes) {
  const size_t line_end = bytes.find('\n');
  Document message;
  if (bytes.starts_with('a') && line_end != std::string_view::npos) {
    const AvroValues values(bytes.substr(1, line_end - 1));
    return make_row(message, &values.decode(bytes.substr(line_end + 1), message));
  }
  message.parse_json(bytes.substr(0, line_end));
  if (line_end == std::string_view::npos) return make_row(message, nullptr);
  Document schema;
  schema.parse_json(bytes.substr(line_end + 1));
  const DeclaredType declared = DeclaredType::of_connect(schema.root());
  make_row(message, &declared);
}

}  // namespace lakelet::fuzz
