#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "model/environment.h"

// A view's metadata, as Iceberg's view specification has it, under the requests of the REST protocol. One that is
// malformed throws kInvalid, and one whose requirement fails kConflict.
namespace lakelet::iceberg {

// From a CreateViewRequest.
nlohmann::json create_view(Environment& environment, const nlohmann::json& request, const std::string& uuid,
                           const std::string& location);
// By a CommitViewRequest.
nlohmann::json update_view(Environment& environment, nlohmann::json view, const nlohmann::json& request);
// For metadata that was written elsewhere.
void check_view(const nlohmann::json& view);

}  // namespace lakelet::iceberg
