#pragma once

#include "engine/base/money.h"

namespace liushui {

/// Legal order sizes: `minimum` shares, and from there in multiples of `step`.
struct LotRule {
  Shares minimum = 1;
  Shares step = 1;

  bool operator==(const LotRule&) const = default;

  Shares round_down(Shares shares) const {
    return shares < minimum ? 0 : shares - ((shares - minimum) % step);
  }

  bool allows_buying(Shares shares) const { return round_down(shares) == shares; }

  /// An odd remainder is sold whole, alone or together with full lots.
  bool allows_selling(Shares shares, Shares held) const {
    const Shares odd = held - round_down(held);
    return allows_buying(shares) || (shares >= odd && allows_buying(shares - odd));
  }
};

}  // namespace liushui
