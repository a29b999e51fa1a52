#pragma once

#include <memory>
#include <string>

#include "format/change_feed.h"

namespace lakelet::iceberg {

// It follows the branch's history, so a rollback is a commit that undoes others.
std::unique_ptr<ChangeFeed> make_change_feed(std::string branch);

}  // namespace lakelet::iceberg
