#pragma once

#include <span>
#include <vector>

#include "engine/trading/ledger.h"
#include "engine/trading/market.h"

namespace liushui {

/// The symbols whose files lack the market's current bar, although they are not delisted.
struct MissingBars {
  /// Symbols whose files have rows for suspended days, so that a missing row must be missing data.
  std::vector<Lane> proven;
  /// Symbols of which so many end together, or ended lately, that an update must have broken off.
  std::vector<Lane> broken_off;
  /// The other symbols whose files ended lately. They are taken to be suspended.
  std::vector<Lane> assumed_suspended;
};

/// `previous_closes` has each lane's close on the bar before the current one, or is empty.
MissingBars find_missing_bars(const Panel& panel, const Market& market, const Ledger& ledger,
                              const TradingCalendar& calendar,
                              std::span<const double> previous_closes);

}  // namespace liushui
