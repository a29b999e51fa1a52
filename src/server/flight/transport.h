#pragma once

#include <arrow/flight/server.h>

#include "server/service.h"

// gRPC's side: the address, certificates, limits, credentials and errors.
namespace lakelet::server::flight {

arrow::flight::FlightServerOptions server_options(Service& service);

// Who made the call. The options' middleware has refused any without valid credentials.
const Principal& principal_of(const arrow::flight::ServerCallContext& call);

// For the exception that is being handled.
arrow::Status current_status();

}  // namespace lakelet::server::flight
