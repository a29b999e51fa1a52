#pragma once

#include <string>

#include "ingest/source.h"

namespace lakelet::ingest {

// Its key comes from the message and its place, so one that is read again after a crash replaces itself.
void add_dead_letter(TableFeed& table, const Malformed& message, const std::string& source,
                     const std::string& pipeline);

}  // namespace lakelet::ingest
