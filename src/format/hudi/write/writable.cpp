#include "format/hudi/write/writable.h"

#include "model/text.h"

namespace lakelet::hudi {

void check_writable(const TableFolder& folder, const TableConfig& config) {
  if (config.version < 6) {
    folder.refuse(ErrorKind::kUnsupported,
                  "writing table version {} is not supported. Upgrade it to version 6, 8 or 9 with Hudi.",
                  config.version);
  }
  const auto refuse_if_on = [&](const std::string& key, std::string_view what) {
    if (equals_ignoring_case(config.property(key), "true"))
      folder.refuse(ErrorKind::kUnsupported, "writing {} ({}) is not supported. Change the table with Spark.", what,
                    key);
  };
  if (equals_ignoring_case(config.property("hoodie.populate.meta.fields"), "false"))
    refuse_if_on("hoodie.table.cdc.enabled", "change data without meta fields");
  refuse_if_on("hoodie.table.multiple.base.file.formats.enable", "a table of several file formats");
}

bool has_metadata_table(const TableConfig& config) {
  return !config.property(kMetadataPartitions).empty() || !config.property(kMetadataPartitionsInFlight).empty();
}

bool consents_to_drop(const Properties& properties) {
  const auto consent = properties.find(kDropMetadataTable);
  return consent != properties.end() && equals_ignoring_case(consent->second, "true");
}

void check_metadata_table(const TableFolder& folder, const TableConfig& config, const Properties& properties) {
  if (!has_metadata_table(config) || consents_to_drop(properties)) return;
  folder.refuse(ErrorKind::kUnsupported,
                "it has a metadata table, which Lakelet does not maintain and a commit would leave stale. To let each "
                "commit drop it (Spark builds it again as it writes), run ALTER TABLE ... SET TBLPROPERTIES ('{}' = "
                "'true').",
                kDropMetadataTable);
}

}  // namespace lakelet::hudi
