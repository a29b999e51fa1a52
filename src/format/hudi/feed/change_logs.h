#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/change_feed.h"
#include "format/hudi/metadata/table_config.h"
#include "format/slice_logs.h"

// Hudi's CDC logs, which lie beside a new base file and have one Avro record for each row that it changes.
namespace lakelet::hudi {

enum class ChangeLogMode : uint8_t { kKeys, kKeysAndBefore, kBeforeAndAfter };

// nullopt unless the table asks for them.
std::optional<ChangeLogMode> change_log_mode(const TableConfig& config);

// The record keys in the logs, or nullopt if their records have both images and no key.
std::optional<std::vector<std::string>> read_changed_keys(ObjectStore& store, const std::vector<DataFile>& logs);

// Slices that have the logs' images as their rows, one for each type of change.
std::vector<StoredChanges> images_in(const std::vector<DataFile>& logs, const Partition& partition);
// nullptr for any slice but those.
std::shared_ptr<SliceLogs> open_images(std::shared_ptr<ObjectStore> store, const FileSlice& slice);

}  // namespace lakelet::hudi
