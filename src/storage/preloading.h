#pragma once

#include <string>
#include <thread>

#include "storage/object_store.h"

namespace lakelet {

// Starts the client for a remote location on a thread, which makes no request. `storage` is from open_storage(), and
// outlives the thread.
std::jthread preload_client(ObjectStore& storage, const std::string& location);

}  // namespace lakelet
