#include "format/table_details.h"

#include <algorithm>
#include <string_view>

#include "format/delta/metadata/properties.h"
#include "format/delta/metadata/table_definition.h"
#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/metadata/describe.h"

namespace lakelet {
namespace {

// Each stands for the keys that start with it.
constexpr std::string_view kTiedToFiles[] = {
    "delta.inCommitTimestampEnablement",
    "delta.rowTracking.",
    "delta.rowTrackingSuspended",
    "delta.requireCheckpointProtection",
    "write.data.path",
    "write.metadata.path",
    "lakelet.state.",
    "lakelet.directory-history.",
    "lakelet.publish",
    "lakelet.face.",
    "lakelet.tag.",
    "lakelet.view.",
};
constexpr std::string_view kDerived[] = {
    "delta.columnMapping.maxColumnId",
    "delta.constraints.",
    "lakelet.primary_key",
    "lakelet.ordering_field",
    "lakelet.definition.",
    "lakelet.index.",
    "lakelet.clustering",
    "schema.name-mapping.",
    "comment",
    "hoodie.table.name",
    "hoodie.database.",
    "hoodie.table.checksum",
    "hoodie.table.create.",
    "hoodie.table.metadata.",
    "hoodie.table.recordkey.",
    "hoodie.table.partition.",
    "hoodie.table.ordering.",
    "hoodie.table.precombine.",
    "hoodie.table.keygenerator.",
    "hoodie.table.initial.",
    "hoodie.table.type",
    "hoodie.table.base.",
    "hoodie.table.format",
    "hoodie.table.timeline.",
    "hoodie.timeline.",
    "hoodie.archivelog.",
    "hoodie.populate.",
    "hoodie.record.merge.",
    "hoodie.compaction.payload.",
    "hoodie.table.legacy.",
    "hoodie.table.index.defs.",
    "hoodie.keygen.",
};
constexpr std::string_view kNative[] = {"delta.",         "write.",   "read.",
                                        "commit.",        "history.", "gc.",
                                        "format-version", "hoodie.",  "lakelet.listed-snapshots",
                                        "lakelet.hudi."};

void erase_starting(Properties& properties, std::span<const std::string_view> prefixes) {
  std::erase_if(properties, [&](const auto& entry) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return entry.first.starts_with(prefix); });
  });
}

template <typename Definition>
const Definition* definition_as(const TableMetadata& table) {
  return dynamic_cast<const Definition*>(table.native.get());
}

}  // namespace

TableDetails details_of(const TableMetadata& table) {
  if (const auto* own = definition_as<iceberg::NativeTable>(table)) return {.id = own->definition->uuid};
  const auto* own = definition_as<delta::TableDefinition>(table);
  if (own == nullptr) return {};
  TableDetails details{.id = own->metadata.id,
                       .reader_version = own->protocol.reader_version,
                       .writer_version = own->protocol.writer_version,
                       .features = own->protocol.writer_features};
  if (const auto millis = own->metadata.created_millis) details.created = Timestamp(std::chrono::milliseconds(*millis));
  std::ranges::sort(details.features);
  return details;
}

Properties declared_properties(const TableMetadata& table) {
  Properties properties = table.properties;
  erase_starting(properties, kTiedToFiles);
  erase_starting(properties, kDerived);
  return properties;
}

Properties portable_properties(const TableMetadata& table) {
  Properties properties = declared_properties(table);
  erase_starting(properties, kNative);
  return properties;
}

std::optional<TableMetadata> shallow_clone_of(const TableMetadata& table, const std::string& location,
                                              Environment& environment) {
  TableMetadata clone = table;
  erase_starting(clone.properties, kTiedToFiles);
  if (const auto* own = definition_as<delta::TableDefinition>(table)) {
    auto definition = std::make_shared<delta::TableDefinition>(*own);
    definition->metadata.id = environment.random_uuid();
    definition->metadata.created_millis =
        std::chrono::duration_cast<std::chrono::milliseconds>(environment.now().time_since_epoch()).count();
    definition->metadata.configuration = clone.properties;
    clone.native = std::move(definition);
    return clone;
  }
  // The row ids that the files of version 3 store would meet those that the clone hands out.
  const auto* own = definition_as<iceberg::NativeTable>(table);
  if (own == nullptr || table.rules.row_lineage) return std::nullopt;
  auto definition = std::make_shared<iceberg::Definition>(*own->definition);
  definition->location = location;
  definition->current_schema_id = own->schema_id;
  definition->uuid = environment.random_uuid();
  // Otherwise expiring its snapshots, in any engine, would delete the source's files.
  clone.properties[iceberg::property::kCollectsGarbage] = "false";
  definition->properties = clone.properties;
  auto native = std::make_shared<iceberg::NativeTable>(*own);
  native->definition = std::move(definition);
  clone.native = std::move(native);
  return clone;
}

}  // namespace lakelet
