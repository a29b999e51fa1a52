#include "ingest/kafka/declared_type.h"
#include "ingest/kafka/fitting.h"
#include "model/error.h"
#include "targets.h"

namespace lakelet::fuzz {

// A message of JSON, and then on a line of its own perhaps Kafka Connect's schema of it.
void kafka_message(std::string_view bytes) {
  using namespace ingest::kafka;
  const size_t line_end = bytes.find('\n');
  Document message;
  message.parse_json(bytes.substr(0, line_end));
  Value& value = message.root();
  Fitter fitter(message, 1000, true);
  Type type;
  if (line_end == std::string_view::npos) {
    type = fitter.guess(value);
  } else {
    Document schema;
    schema.parse_json(bytes.substr(line_end + 1));
    const DeclaredType declared = DeclaredType::of_connect(schema.root());
    declared.interpret(value, message);
    type = declared.type;
    fitter.widen(type, value, false);
  }
  if (!fitter.fit(value, type)) fail(ErrorKind::kCorrupt, "{}", fitter.misfit());
  ColumnBuilder column(type);
  append(value, type, column);
}

}  // namespace lakelet::fuzz
