#pragma once

#include "server/http/router.h"

namespace lakelet::server {

// The web console's files, which need no token. All that it shows comes from /api/sql, as its user.
void add_console_routes(Router& router);

}  // namespace lakelet::server
