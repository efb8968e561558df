#pragma once

#include <cmath>
#include <limits>

namespace liushui {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// A condition that is NaN is false.
inline bool is_true(double condition) { return std::abs(condition) > 0; }

}  // namespace liushui
