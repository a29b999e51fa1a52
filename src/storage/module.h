#pragma once

#include <string_view>

namespace lakelet {

// Loads liblakelet_<module>.so from the folder of the program or library that holds this code, from lib or from
// ../lib, and gives one of its extern "C" functions. Both sides come from one build, so C++ types and exceptions cross
// freely. `purpose` names the feature in the error.
void* find_in_module(std::string_view module, const char* symbol, std::string_view purpose);

}  // namespace lakelet
