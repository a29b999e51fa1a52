#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/access/governed.h"
#include "server/access/record_store.h"

// CREATE USER, GRANT, CREATE POLICY and the like.
namespace lakelet::server {

struct StatementContext {
  RecordStore& store;
  engine::access::Governor& governor;
  engine::Database& database;
  const Rights& rights;
};

// Either an effect, or a query that gives the statement's rows.
struct StatementAnswer {
  Effect effect{};
  std::string query{};
  std::vector<Parameter> parameters{};
};

struct AccessStatement {
  std::string action{};
  bool changes_records = true;
  bool needs_admin = true;
  bool gives_token = false;
  std::function<StatementAnswer(const StatementContext&)> run{};
};

inline constexpr const char* kTokenQuery = "SELECT ?::VARCHAR AS token";

// nullopt for any other statement. Throws kInvalid for one of these that is misspelled.
std::optional<AccessStatement> parse_access_statement(std::string_view text);

}  // namespace lakelet::server
