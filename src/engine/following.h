#pragma once

#include "engine/connection.h"

namespace lakelet::engine {

// See Session::follow().
void follow(Connection& follower, Connection& leader);

}  // namespace lakelet::engine
