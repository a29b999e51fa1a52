#pragma once

#include "engine/connection.h"

// See lakelet::Session.
namespace lakelet::engine {

void register_arrow(Connection& connection, const std::string& name, ArrowSource rows);
void unregister_arrow(Connection& connection, const std::string& name);
Effect write_arrow(Connection& connection, std::string_view table, ArrowSource rows, const WriteOptions& options);

}  // namespace lakelet::engine
