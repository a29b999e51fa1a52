#pragma once

#include <array>
#include <string_view>

#include "format/hudi/keys/buckets.h"
#include "format/hudi/metadata/carried_state.h"
#include "format/hudi/write/writable.h"

// The keys of hoodie.properties that a table's definition sets.
namespace lakelet::hudi {

inline constexpr const char* kType = "hoodie.table.type";
inline constexpr const char* kVersion = "hoodie.table.version";
inline constexpr const char* kKeyFields = "hoodie.table.recordkey.fields";
inline constexpr const char* kPartitionFields = "hoodie.table.partition.fields";
inline constexpr const char* kOrderingFields = "hoodie.table.ordering.fields";
inline constexpr const char* kPrecombineField = "hoodie.table.precombine.field";
inline constexpr const char* kMergeMode = "hoodie.record.merge.mode";
inline constexpr const char* kMergeStrategy = "hoodie.record.merge.strategy.id";
inline constexpr const char* kPayloadClass = "hoodie.compaction.payload.class";
inline constexpr const char* kGeneratorClass = "hoodie.table.keygenerator.class";
inline constexpr const char* kGeneratorType = "hoodie.table.keygenerator.type";

// These belong to the folder, and outlast a replacement or a restore.
inline constexpr std::array kLayoutKeys = {kVersion,
                                           kMetadataPartitions,
                                           kMetadataPartitionsInFlight,
                                           kConfigInstant,
                                           "hoodie.archivelog.folder",
                                           "hoodie.database.name",
                                           "hoodie.partition.metafile.use.base.format",
                                           "hoodie.table.checksum",
                                           "hoodie.table.index.defs.path",
                                           "hoodie.table.initial.version",
                                           "hoodie.table.name",
                                           "hoodie.table.timeline.timezone",
                                           "hoodie.timeline.history.path",
                                           "hoodie.timeline.layout.version",
                                           "hoodie.timeline.path"};

// What a copy of the table leaves out, by the starts of keys. See table_details.h.
inline constexpr std::string_view kDerivedKeys[] = {kType,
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
                                                    "hoodie.keygen."};
inline constexpr std::string_view kNativeKeys[] = {"hoodie.", "lakelet.hudi."};

}  // namespace lakelet::hudi
