#pragma once

#include "server/service.h"

namespace lakelet::server::rest {

// Iceberg's REST catalog, at /v1. See docs/rest-catalog.md.
void add_catalog_routes(Service& service);
// POST /v1/oauth/tokens
void add_token_route(Service& service);

}  // namespace lakelet::server::rest
