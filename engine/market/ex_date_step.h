#pragma once

// Judges the step from one close to the next previous close, by which bars show an ex-date.

#include <algorithm>
#include <cmath>

#include "engine/base/money.h"

namespace liushui {

/// Buy-backs and rounding put the formula up to about 1% of the price, and up to 11% of the step,
/// from the exchange's figure. These are the shares of each that are allowed.
inline constexpr double kDisputedPrice = 0.02;
inline constexpr double kDisputedStep = 0.15;

/// Whether two prices are really different. False if either is NaN.
inline bool differ(double a, double b) {
  // Below a tick of any real price, above the noise of a price that passed through float32.
  constexpr double kSamePrice = 5e-7;
  return std::abs(a - b) > kSamePrice * b;
}

/// Whether corporate actions that turn `close` into `ex_price` explain the exchange's `preclose`.
inline bool fits_preclose(double close, double ex_price, double preclose, Price tick) {
  const double step = std::max(std::abs(close - ex_price), std::abs(close - preclose));
  return std::abs(ex_price - preclose) <=
         (1.5 * tick.value()) + std::min(kDisputedStep * step, kDisputedPrice * preclose);
}

/// Whether a fall is larger than any dividend of an ST stock, and so suggests a reorganisation.
inline bool is_reorganisation_fall(double before, double after) {
  constexpr double kLargestDividend = 0.1;
  return after < before * (1 - kLargestDividend);
}

}  // namespace liushui
