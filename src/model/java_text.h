#pragma once

#include <string>

namespace lakelet {

// As Java prints it: "1.0", "0.001", "1.0E7", "NaN".
std::string java_text(float value);
std::string java_text(double value);

}  // namespace lakelet
