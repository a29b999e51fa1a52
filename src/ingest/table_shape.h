#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ingest/pipeline_options.h"
#include "ingest/steps.h"
#include "lakelet/lakelet.h"
#include "model/table_metadata.h"

// How a source's columns become a table's.
namespace lakelet::ingest {

inline constexpr const char* kMemoProperty = "lakelet.ingest.v1.memo";

// What a source has to do with of a table: no generated column, and none of --scd2's.
struct StoredShape {
  StoredShape() = default;
  StoredShape(const TableMetadata& table, const PipelineOptions& options);

  Schema schema{};
  std::vector<std::string> key{};
  std::string memo{};
};

// `source_table` is the source's name for it.
std::shared_ptr<const Layout> layout_of(const Shape& shape, const std::string& source_table,
                                        const std::vector<std::string>& stored_key, const PipelineOptions& options);

// Makes `table` what it must become to hold the layout's rows. Throws for a column that was dropped or renamed, or has
// a type that the table cannot take, and for another key.
void grow(StoredShape& table, const Layout& layout, const std::string& source_table, const SourceOptions& options);

// Whether the column can give way to one of another type. Not if the key, a partitioning or a constraint uses it.
bool can_rewrite(const TableMetadata& table, const std::string& column);

// These run in the session's transaction. `name` is as SQL spells it.
void create_table(Session& session, const std::string& name, const Layout& layout, const PipelineOptions& options,
                  bool replaces);
// False if the table is as it must be. Throws kUnsupported, and leaves the transaction usable, for a column that can
// neither be widened nor rewritten.
bool evolve_table(Session& session, const std::string& name, const TableMetadata& table, const Layout& layout);

}  // namespace lakelet::ingest
