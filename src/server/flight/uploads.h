#pragma once

#include <arrow/flight/sql/server.h>

#include "server/flight/parameters.h"
#include "server/service.h"

// What clients send through DoPut.
namespace lakelet::server::flight {

ParameterRows read_parameters(Service& service, const arrow::flight::ServerCallContext& call,
                              arrow::flight::FlightMessageReader& reader);

// Commits all the rows or none, and gives their count.
int64_t ingest(Service& service, const arrow::flight::ServerCallContext& call,
               const arrow::flight::sql::StatementIngest& command, arrow::flight::FlightMessageReader& reader);

}  // namespace lakelet::server::flight
