#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lakelet/lakelet.h"

namespace duckdb {
struct DBConfig;
}

namespace lakelet::engine {

void register_parameter_probe(duckdb::DBConfig& config);

// The SQL type that each of a statement's parameters is used as, or VARCHAR where nothing tells. It runs nothing.
std::vector<std::string> parameter_types(Session& session, std::string_view statement, size_t count);

}  // namespace lakelet::engine
