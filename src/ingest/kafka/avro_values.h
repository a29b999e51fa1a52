#pragma once

#include <string_view>

#include "ingest/kafka/declared_type.h"

namespace lakelet::ingest::kafka {

// Decodes the values of one Avro schema.
class AvroValues {
 public:
  explicit AvroValues(std::string_view schema);
  AvroValues(const AvroValues&) = delete;
  AvroValues& operator=(const AvroValues&) = delete;

  // `bytes` are one value. The document points into them, and the type lasts as long as this.
  const DeclaredType& decode(std::string_view bytes, Document& document) const;

 private:
  avro::Schema schema_;
  DeclaredType type_;
};

}  // namespace lakelet::ingest::kafka
