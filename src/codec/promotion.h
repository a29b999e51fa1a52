#pragma once

// How Hudi's readers, which are Java, turn a stored number into the type that its column was promoted to.
namespace lakelet {

// By way of its text, so that 1.1 stays 1.1.
double widen_as_text(float value);

}  // namespace lakelet
