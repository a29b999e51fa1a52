#pragma once

#include <arrow/flight/sql/server.h>

#include "server/flight/parameters.h"
#include "server/service.h"

// What clients send through DoPut.
namespace lakelet::server::flight {

// To a reader, a client that gave up looks like one that has finished. gRPC says which it was a moment later.
void require_whole_upload(const arrow::flight::ServerCallContext& call);

ParameterRows read_parameters(Service& service, arrow::flight::FlightMessageReader& reader);

// Commits all the rows or none, and gives their count.
int64_t ingest(Service& service, const arrow::flight::ServerCallContext& call,
               const arrow::flight::sql::StatementIngest& command, arrow::flight::FlightMessageReader& reader);

}  // namespace lakelet::server::flight
