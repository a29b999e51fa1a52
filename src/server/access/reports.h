#pragma once

#include "engine/access/governed.h"
#include "server/access/records.h"

namespace lakelet::server {

// Of lake_users() and the like, but the audit trail. A user who is no admin gets only the rows about themselves.
std::optional<engine::access::Report> report_of(const Records& records, const std::string& function,
                                                const Rights& rights);

}  // namespace lakelet::server
