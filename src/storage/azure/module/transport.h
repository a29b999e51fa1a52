#pragma once

#include <azure/core/http/transport.hpp>
#include <memory>
#include <string>

namespace lakelet::azure {

// Sends the SDK's requests through libcurl, with the same time limits as S3's. The SDK's own transport waits a minute
// for a silent server, and does not say whether a request that failed had been sent.
std::shared_ptr<Azure::Core::Http::HttpTransport> make_transport(std::string certificate_file, bool counts_requests);

// How many requests this thread has begun to send on a connection, through the transports that count them.
int requests_sent_by_this_thread();

}  // namespace lakelet::azure
