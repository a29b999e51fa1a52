#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingest/source_options.h"

namespace lakelet::ingest {

// `options` are further settings, each "name=value". Errors do not quote the text.
Address parse_address(std::string_view text, const std::vector<std::string>& options = {});

// The message with the address's password and secret settings starred out.
std::string without_secrets(std::string message, const Address& address);

}  // namespace lakelet::ingest
