#pragma once

namespace liushui {

/// Adds `x` to the sum `high + low` without losing its rounding error (Knuth's two-sum).
/// Static, so that each instruction set's build keeps its own copy.
static inline void accumulate(double& high, double& low, double x) {
  const double sum = high + x;
  const double part = sum - high;
  low += (high - (sum - part)) + (x - part);
  high = sum;
}

}  // namespace liushui
