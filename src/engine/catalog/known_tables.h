#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "engine/database.h"

namespace lakelet::engine {

enum class TableUse : uint8_t { kQuery, kWrite };

// Finds a name in a remote lake's directory catalog, and its table's latest snapshot, in as few round trips as what the
// name last stood for allows. Before it asks the store it calls `expect` once, with the likely answer if there is one.
std::optional<Relation> look_up(Database& database, const TableName& name, TableUse use,
                                const std::function<void(std::optional<Relation>)>& expect);

// Whether a statement would read the same from both.
bool is_same_snapshot(const Relation& expected, const std::optional<Relation>& found);

}  // namespace lakelet::engine
