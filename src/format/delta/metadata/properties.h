#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/property_values.h"

namespace lakelet::delta {

namespace property {
inline constexpr const char* kAppendOnly = "delta.appendOnly";
inline constexpr const char* kChangeDataFeed = "delta.enableChangeDataFeed";
inline constexpr const char* kCheckpointInterval = "delta.checkpointInterval";
inline constexpr const char* kCheckpointPolicy = "delta.checkpointPolicy";
inline constexpr const char* kCheckpointProtection = "delta.requireCheckpointProtectionBeforeVersion";
inline constexpr const char* kCodec = "delta.parquet.compression.codec";
inline constexpr const char* kDeletionVectors = "delta.enableDeletionVectors";
inline constexpr const char* kFileRetention = "delta.deletedFileRetentionDuration";
inline constexpr const char* kIndexedColumns = "delta.dataSkippingNumIndexedCols";
inline constexpr const char* kInCommitSinceMillis = "delta.inCommitTimestampEnablementTimestamp";
inline constexpr const char* kInCommitSinceVersion = "delta.inCommitTimestampEnablementVersion";
inline constexpr const char* kInCommitTimestamps = "delta.enableInCommitTimestamps";
inline constexpr const char* kLogCleanup = "delta.enableExpiredLogCleanup";
inline constexpr const char* kLogRetention = "delta.logRetentionDuration";
inline constexpr const char* kMappingMode = "delta.columnMapping.mode";
inline constexpr const char* kMaxColumnId = "delta.columnMapping.maxColumnId";
inline constexpr const char* kMinReaderVersion = "delta.minReaderVersion";
inline constexpr const char* kMinWriterVersion = "delta.minWriterVersion";
inline constexpr const char* kOrderingField = "lakelet.ordering_field";
inline constexpr const char* kPrimaryKey = "lakelet.primary_key";
inline constexpr const char* kRandomPrefixes = "delta.randomizeFilePrefixes";
inline constexpr const char* kRandomPrefixLength = "delta.randomPrefixLength";
inline constexpr const char* kRowIdColumn = "delta.rowTracking.materializedRowIdColumnName";
inline constexpr const char* kRowTracking = "delta.enableRowTracking";
inline constexpr const char* kRowTrackingSuspended = "delta.rowTrackingSuspended";
inline constexpr const char* kRowVersionColumn = "delta.rowTracking.materializedRowCommitVersionColumnName";
inline constexpr const char* kStatsAsJson = "delta.checkpoint.writeStatsAsJson";
inline constexpr const char* kStatsAsStruct = "delta.checkpoint.writeStatsAsStruct";
inline constexpr const char* kStatsColumns = "delta.dataSkippingStatsColumns";
inline constexpr const char* kStoresPartitionColumns = "delta.writePartitionColumnsToParquet";
inline constexpr const char* kStringPrefixLength = "delta.dataSkippingStringPrefixLength";
inline constexpr const char* kTargetFileSize = "delta.targetFileSize";
inline constexpr const char* kTransactionRetention = "delta.setTransactionRetentionDuration";
inline constexpr const char* kTypeWidening = "delta.enableTypeWidening";
inline constexpr const char* kVariantShredding = "delta.enableVariantShredding";

inline constexpr std::string_view kConstraintPrefix = "delta.constraints.";
inline constexpr std::string_view kFeaturePrefix = "delta.feature.";
// What a copy of the table leaves out, by the starts of keys. See table_details.h.
inline constexpr std::string_view kTiedToFiles[] = {"delta.inCommitTimestampEnablement", "delta.rowTracking.",
                                                    kRowTrackingSuspended, "delta.requireCheckpointProtection"};
inline constexpr std::string_view kDerived[] = {kMaxColumnId, kConstraintPrefix, kPrimaryKey, kOrderingField};
inline constexpr std::string_view kNative[] = {"delta."};

}  // namespace property

// Longer than any table lives.
inline constexpr std::chrono::microseconds kForever = std::chrono::hours(24 * 365 * 1000);

// The parsers give nullopt for text that is not valid.
// "33554432" or "32mb".
std::optional<int64_t> parse_bytes(std::string_view text);
// "interval 1 week" or "2 days 12 hours".
std::optional<std::chrono::microseconds> parse_duration(std::string_view text);
// Column paths between commas, with backticks around odd names: "a, s.b, `c d`".
std::optional<std::vector<FieldPath>> parse_paths(std::string_view text);
std::string format_paths(const std::vector<FieldPath>& paths);

bool flag_of(const Properties& properties, const std::string& key, bool fallback = false);
// A value that cannot be understood keeps everything.
std::chrono::microseconds retention_of(const Properties& properties, const std::string& key,
                                       std::chrono::microseconds fallback);

}  // namespace lakelet::delta
