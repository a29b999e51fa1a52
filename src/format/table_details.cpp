#include "format/table_details.h"

#include <algorithm>
#include <string_view>

#include "format/delta/metadata/properties.h"
#include "format/delta/metadata/table_definition.h"
#include "format/hudi/adapt/properties.h"
#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/metadata/describe.h"
#include "model/index_properties.h"
#include "model/millis.h"

namespace lakelet {
namespace {

// Each stands for the keys that start with it. The formats list their own beside their properties.
using Prefixes = std::span<const std::string_view>;
constexpr std::string_view kTiedToFiles[] = {"lakelet.publish", "lakelet.face.", "lakelet.tag.", "lakelet.view."};
constexpr std::string_view kDerived[] = {index::kPropertyPrefix, "lakelet.clustering"};

void erase_starting(Properties& properties, std::initializer_list<Prefixes> lists) {
  for (const Prefixes prefixes : lists) {
    for (const std::string_view prefix : prefixes)
      std::erase_if(properties, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  }
}

void erase_tied_to_files(Properties& properties) {
  erase_starting(properties, {kTiedToFiles, delta::property::kTiedToFiles, iceberg::property::kTiedToFiles});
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
  if (const auto millis = own->metadata.created_millis) details.created = from_millis(*millis);
  std::ranges::sort(details.features);
  return details;
}

Properties declared_properties(const TableMetadata& table) {
  Properties properties = table.properties;
  erase_tied_to_files(properties);
  erase_starting(properties, {kDerived, delta::property::kDerived, iceberg::property::kDerived, hudi::kDerivedKeys});
  return properties;
}

Properties portable_properties(const TableMetadata& table) {
  Properties properties = declared_properties(table);
  erase_starting(properties, {delta::property::kNative, iceberg::property::kNative, hudi::kNativeKeys});
  return properties;
}

std::optional<TableMetadata> shallow_clone_of(const TableMetadata& table, const std::string& location,
                                              Environment& environment) {
  TableMetadata clone = table;
  erase_tied_to_files(clone.properties);
  if (const auto* own = definition_as<delta::TableDefinition>(table)) {
    auto definition = std::make_shared<delta::TableDefinition>(*own);
    definition->metadata.id = environment.random_uuid();
    definition->metadata.created_millis = to_millis(environment.now());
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
