#include "engine/database_parts.h"

#include <duckdb/main/valid_checker.hpp>

#include "engine/database.h"

namespace lakelet::engine {

Formats& formats_of(const Lake& lake) { return lake.database()->formats(); }

Catalog& catalog_of(const Lake& lake) { return *lake.database()->catalog(""); }

std::optional<std::string> invalidation_of(const Lake& lake) {
  duckdb::ValidChecker& checker = duckdb::ValidChecker::Get(*lake.database()->duckdb().instance);
  return checker.IsInvalidated() ? std::optional(checker.InvalidatedMessage()) : std::nullopt;
}

}  // namespace lakelet::engine
