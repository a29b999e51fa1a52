#include "ingest/dead_letters.h"

#include <xxhash.h>

#include "ingest/clock.h"
#include "model/format_text.h"

namespace lakelet::ingest {
namespace {

Shape dead_letter_shape() {
  Shape shape{.key = {"id"}, .has_every_column = false};
  for (const auto& [name, kind] : {std::pair{"id", TypeKind::kString},
                                   {"source", TypeKind::kString},
                                   {"place", TypeKind::kString},
                                   {"offset", TypeKind::kInt64},
                                   {"error", TypeKind::kString},
                                   {"key", TypeKind::kBinary},
                                   {"payload", TypeKind::kBinary},
                                   {"rejected_at", TypeKind::kTimestampTz}}) {
    shape.schema.fields.push_back({.name = name, .type = {kind}});
  }
  return shape;
}

}  // namespace

void add_dead_letter(TableFeed& table, const Malformed& message, const std::string& source,
                     const std::string& pipeline) {
  static const Shape kShape = dead_letter_shape();
  const std::string all = format_text("{}\n{}\n{}", pipeline, message.place, message.payload.value_or(""));
  const XXH128_hash_t id = XXH3_128bits(all.data(), all.size());
  table.declare(kShape);
  ChangeBatch& row = table.batch();
  row.column("id").append_string(format_text("{:016x}{:016x}", id.high64, id.low64));
  row.column("source").append_string(source);
  row.column("place").append_string(message.place);
  row.column("offset").append_int(message.offset);
  row.column("error").append_string(message.reason);
  if (message.key) row.column("key").append_string(*message.key);
  if (message.payload) row.column("payload").append_string(*message.payload);
  row.column("rejected_at").append_int(now_micros());
  table.end_row(RowKind::kUpsert, all.size() + message.reason.size() + message.key.value_or("").size());
}

}  // namespace lakelet::ingest
