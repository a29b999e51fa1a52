#pragma once

#include <duckdb/main/query_result.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <optional>

#include "lakelet/effect.h"

namespace lakelet::engine {

struct Explain {
  duckdb::ExplainType type = duckdb::ExplainType::EXPLAIN_STANDARD;
  duckdb::ExplainFormat format = duckdb::ExplainFormat::DEFAULT;
};

// What a statement gave, before its commit.
struct Outcome {
  std::optional<Effect> effect{};
  duckdb::unique_ptr<duckdb::QueryResult> rows{};
};

inline Outcome done(std::string action, std::string subject, std::string detail = {}) {
  return {.effect = Effect{.action = std::move(action), .table = std::move(subject), .detail = std::move(detail)}};
}

}  // namespace lakelet::engine
