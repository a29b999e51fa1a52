#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/environment.h"
#include "storage/object_store.h"

namespace lakelet {

// A module, for the same reason as the S3 store.
std::shared_ptr<ObjectStore> open_azure_store(const std::shared_ptr<Environment>& environment,
                                              const std::map<std::string, std::string>& options);

// An export of the module.
extern "C" [[gnu::visibility("default")]] void lakelet_open_azure_store(
    const std::shared_ptr<Environment>& environment, const std::map<std::string, std::string>& options,
    std::shared_ptr<ObjectStore>& store);

}  // namespace lakelet
