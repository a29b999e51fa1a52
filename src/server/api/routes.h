#pragma once

#include "server/service.h"

namespace lakelet::server {

// POST /api/sql
void add_sql_route(Service& service);
// POST /api/tables/NAMESPACE.TABLE/rows
void add_rows_route(Service& service);

}  // namespace lakelet::server
