#pragma once

#include <optional>

#include "engine/base/money.h"

namespace liushui {

struct PriceBand {
  Price down;
  Price up;

  bool contains(Price price) const { return down <= price && price <= up; }
};

/// How far a price may move in a session.
struct BandRule {
  int up_percent = 0;
  int down_percent = 0;
  /// Beijing rounds toward the previous close; Shanghai and Shenzhen round half up.
  bool inward = false;
  /// The least distance of a limit from the previous close.
  int least_ticks = 0;
};

/// The limits around `previous_close`, computed in whole ticks.
PriceBand price_band(Price previous_close, Price tick, const BandRule& rule);

}  // namespace liushui
