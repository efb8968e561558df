#pragma once

#include <span>
#include <vector>

#include "engine/trading/ledger.h"
#include "engine/trading/market.h"

namespace liushui {

/// The symbols whose files lack the market's current bar, although they are not delisted.
struct MissingBars {
  /// One such file proves that data is missing, since a suspension would have left a row.
  std::vector<Lane> proven;
  /// So many files end together, or lately, that an update must have broken off.
  std::vector<Lane> broken_off;
  /// The others that ended lately. They are taken to be suspended.
  std::vector<Lane> assumed_suspended;
};

/// `previous_closes` are those of the bar before, by lane, and may be empty.
MissingBars find_missing_bars(const Panel& panel, const Market& market, const Ledger& ledger,
                              const TradingCalendar& calendar,
                              std::span<const double> previous_closes);

}  // namespace liushui
