#pragma once

#include "format/change_feed.h"

namespace lakelet::delta {

// A commit's changes are its cdc actions if it has any, and else its adds and removes that change data.
ChangeFeed& change_feed();

}  // namespace lakelet::delta
