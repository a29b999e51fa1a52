#pragma once

#include <cstdint>
#include <string_view>

// Beside an application's position there may be a mark, which is a position too. See table/positions.h.
namespace lakelet {

// The application's id follows.
inline constexpr std::string_view kMarkPrefix = "lakelet.seen.v1:";
// The mark of an application whose rows were taken back.
inline constexpr int64_t kRestoredMark = -1;

}  // namespace lakelet
