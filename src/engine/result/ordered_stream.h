#pragma once

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/pending_query_result.hpp>
#include <functional>

namespace lakelet::engine {

using PendingQuery = duckdb::unique_ptr<duckdb::PendingQueryResult>;

// `start` begins a query whose result does not stream, and this makes it stream if the statement can. DuckDB's own
// stream of ordered rows has room for so few that only one thread runs; here the room grows with what has been read.
PendingQuery start_streaming(duckdb::ClientContext& context, const std::function<PendingQuery()>& start);

}  // namespace lakelet::engine
