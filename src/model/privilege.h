#pragma once

#include <cstdint>

namespace lakelet {

// What a user of the server may do to a table, a view, or all of those in a namespace.
enum class Privilege : uint8_t {
  kSelect,
  kInsert,
  kUpdate,
  kDelete,
  kAlter,  // also OPTIMIZE, VACUUM, RESTORE, indexes, branches and tags
  kDrop,
  kCreate,
};

}  // namespace lakelet
