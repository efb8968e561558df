#include "engine/market/limits.h"

#include <algorithm>

namespace liushui {

PriceBand price_band(Price previous_close, Price tick, const BandRule& rule) {
  const std::int64_t base = divide_rounded(previous_close.units, tick.units);
  std::int64_t up = ((base * (100 + rule.up_percent)) + (rule.inward ? 0 : 50)) / 100;
  std::int64_t down = ((base * (100 - rule.down_percent)) + (rule.inward ? 99 : 50)) / 100;
  up = std::max(up, base + rule.least_ticks);
  down = std::max<std::int64_t>(std::min(down, base - rule.least_ticks), 1);
  return {{down * tick.units}, {narrow(Int128{up} * tick.units)}};
}

}  // namespace liushui
