#pragma once

#include <thread>

namespace lakelet::engine {

// DuckDB opens a calendar as it starts, for which ICU indexes its locales once in a process. That is a tenth of a
// command's start, so the first call does it on the thread that it gives, while DuckDB registers its functions.
std::jthread preload_locale_data();

}  // namespace lakelet::engine
