#pragma once

#include <memory>
#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "lakelet/lakelet.h"

// What the layers above the engine need of an open lake. It needs none of DuckDB's headers.
namespace lakelet::engine {

// These last as long as the lake.
Formats& formats_of(const Lake& lake);
Catalog& catalog_of(const Lake& lake);

// After an internal error DuckDB refuses every later query. This gives that error, or nullopt while all is well.
std::optional<std::string> invalidation_of(const Lake& lake);

}  // namespace lakelet::engine
