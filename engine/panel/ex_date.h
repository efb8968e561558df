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

  /// Puts a value on the new share basis. Dividing first turns `before` into exactly `after`, so a
  /// flat day stays flat.
  double restate(double value, int unit) const {
    for (; unit > 0; --unit) value = value / before * after;
    for (; unit < 0; ++unit) value = value / after * before;
    return value;
  }

  /// These two take this object as a map from traded to adjusted prices, and return the map that
  /// continues it on the far side of `ex_date`. Both maps give that ex-date's two prices the same
  /// value, to the bit.
  ExDate kept_after(const ExDate& ex_date) const {
    return {.before = ex_date.after, .after = restate(ex_date.before, 1)};
  }
  ExDate kept_before(const ExDate& ex_date) const {
    return {.before = ex_date.before, .after = restate(ex_date.after, 1)};
  }
};

}  // namespace liushui
