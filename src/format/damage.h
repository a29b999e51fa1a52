#pragma once

#include "model/error.h"

namespace lakelet {

// Whether an error says that stored files are bad, and not that they are out of reach or of an unsupported kind.
inline bool shows_damage(const Error& error) {
  return error.kind() == ErrorKind::kCorrupt || error.kind() == ErrorKind::kNotFound;
}

}  // namespace lakelet
