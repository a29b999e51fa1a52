#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/iceberg/metadata/definition.h"
#include "format/property_values.h"

// The table properties that Lakelet's writes obey. docs/iceberg.md lists them.
namespace lakelet::iceberg {

namespace property {

inline constexpr const char* kFormatVersion = "format-version";
inline constexpr const char* kComment = "comment";
inline constexpr const char* kDeleteMode = "write.delete.mode";
inline constexpr const char* kUpdateMode = "write.update.mode";
inline constexpr const char* kMergeMode = "write.merge.mode";
inline constexpr const char* kCodec = "write.parquet.compression-codec";
inline constexpr const char* kTargetFileSize = "write.target-file-size-bytes";
inline constexpr const char* kDataPath = "write.data.path";
inline constexpr const char* kMetadataPath = "write.metadata.path";
inline constexpr const char* kMetricsMode = "write.metadata.metrics.default";
inline constexpr const char* kMetricsColumns = "write.metadata.metrics.max-inferred-column-defaults";
inline constexpr const char* kColumnMetricsPrefix = "write.metadata.metrics.column.";
inline constexpr const char* kDeletesOldMetadata = "write.metadata.delete-after-commit.enabled";
inline constexpr const char* kPreviousVersions = "write.metadata.previous-versions-max";
inline constexpr const char* kMergesManifests = "commit.manifest-merge.enabled";
inline constexpr const char* kManifestsToMerge = "commit.manifest.min-count-to-merge";
inline constexpr const char* kTargetManifestSize = "commit.manifest.target-size-bytes";
inline constexpr const char* kCollectsGarbage = "gc.enabled";
inline constexpr const char* kSnapshotAge = "history.expire.max-snapshot-age-ms";
inline constexpr const char* kFewestSnapshots = "history.expire.min-snapshots-to-keep";
inline constexpr const char* kReferenceAge = "history.expire.max-ref-age-ms";
inline constexpr const char* kEncryptionKey = "encryption.key-id";
inline constexpr const char* kListedSnapshots = "lakelet.listed-snapshots";

// What Iceberg has no place for. These are derived from the table's definition, and users neither see nor set them.
inline constexpr const char* kDefinitionPrefix = "lakelet.definition.";
inline constexpr const char* kDefinitionVersion = "lakelet.definition.version";
inline constexpr const char* kOrderingField = "lakelet.definition.ordering-field";
inline constexpr const char* kClustering = "lakelet.definition.clustering";
inline constexpr const char* kCheckPrefix = "lakelet.definition.check.";
// A field id follows each of these.
inline constexpr const char* kDefaultPrefix = "lakelet.definition.default.";
inline constexpr const char* kGeneratedPrefix = "lakelet.definition.generated.";
inline constexpr const char* kIdentityPrefix = "lakelet.definition.identity.";

// What commits record for later ones. A change of these is no change of the table's definition.
inline constexpr const char* kStatePrefix = "lakelet.state.";
inline constexpr const char* kArchive = "lakelet.state.v1.archive";
inline constexpr const char* kVacuum = "lakelet.state.v1.vacuum";
inline constexpr const char* kApplicationPrefix = "lakelet.state.v1.application.";

// What a copy of the table leaves out, by the starts of keys. See table_details.h.
inline constexpr std::string_view kTiedToFiles[] = {kDataPath, kMetadataPath, kStatePrefix,
                                                    "lakelet.directory-history."};
inline constexpr std::string_view kDerived[] = {kDefinitionPrefix, kComment, "schema.name-mapping."};
inline constexpr std::string_view kNative[] = {"write.", "read.",        "commit.",       "history.",
                                               "gc.",    kFormatVersion, kListedSnapshots};

}  // namespace property

inline constexpr const char* kCopyOnWrite = "copy-on-write";
inline constexpr const char* kMergeOnRead = "merge-on-read";
inline constexpr int64_t kNewestDefinitionVersion = 1;

// Iceberg has no codec "none".
std::optional<Compression> parse_codec(std::string_view text);
// How much of a column's statistics a manifest keeps.
struct MetricsMode {
  bool has_counts = true;
  size_t bound_length = 16;  // in characters or bytes; zero for no bounds
};
std::optional<MetricsMode> parse_metrics_mode(std::string_view text);

// As in Java, a value that does not parse is false.
bool flag_of(const Properties& properties, const std::string& key, bool if_absent);

// Whether the two differ at most in the properties under kStatePrefix.
bool defines_same_table(const Definition& left, const Definition& right);

// The reverse of apply_properties(), for what lies under kDefinitionPrefix.
void store_definition_properties(const TableMetadata& table, Properties& stored);

}  // namespace lakelet::iceberg
