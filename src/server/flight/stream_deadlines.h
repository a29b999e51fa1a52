#pragma once

#include <grpcpp/server_builder.h>

#include <chrono>

namespace lakelet::server::flight {

// Cancels each streaming call that lasts longer. Nothing else wakes a thread that waits for a stalled client.
void limit_streams(grpc::ServerBuilder& builder, std::chrono::milliseconds longest_time);

}  // namespace lakelet::server::flight
