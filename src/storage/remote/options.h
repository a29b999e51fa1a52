#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

namespace lakelet::remote {

using Options = std::map<std::string, std::string>;
using Names = std::initializer_list<const char*>;

// The first of these options that is not empty.
std::string option(const Options& options, Names names);
// The same, else the first variable of such a name. An option that is present but empty hides its variable.
std::string setting(const Options& options, Names names, const std::string& fallback = {});
bool is_true(std::string_view value);

}  // namespace lakelet::remote
