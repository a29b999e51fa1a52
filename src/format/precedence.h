#pragma once

#include <string>
#include <string_view>

#include "storage/object_store.h"

namespace lakelet {

// False if no format that is detected before `format` has metadata at the location. It takes one round trip.
bool may_hold_format_before(ObjectStore& store, const std::string& location, std::string_view format);

}  // namespace lakelet
