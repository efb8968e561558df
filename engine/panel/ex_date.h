#pragma once

#include <cstdint>

#include "engine/base/symbol.h"

namespace liushui {

/// A change of share basis: before `row` opens, the price `before` becomes `after`.
struct ExDate {
  std::uint32_t row = 0;
  Lane lane = 0;
  double before = 1;
  double after = 1;

  /// Dividing first turns `before` into exactly `after`, so a flat day stays flat.
  double restate(double value, int unit) const {
    for (; unit > 0; --unit) value = value / before * after;
    for (; unit < 0; ++unit) value = value / after * before;
    return value;
  }
};

}  // namespace liushui
