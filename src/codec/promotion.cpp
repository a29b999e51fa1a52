#include "codec/promotion.h"

#include <cmath>

#include "model/java_text.h"
#include "model/parse_number.h"

namespace lakelet {

double widen_as_text(float value) {
  return std::isfinite(value) ? parse_number<double>(java_text(value)).value() : value;
}

}  // namespace lakelet
