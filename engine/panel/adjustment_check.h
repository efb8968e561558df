#pragma once

#include "engine/panel/symbol_bars.h"

namespace liushui {

/// How a file's prices stand to amount / volume, which vendors never adjust.
struct Adjustment {
  /// The first bar of a long run on which that quotient lies outside the bar, else `kLatest`.
  Time from = kLatest;
  /// Whether the quotient is then the price times a power of ten, so that only the units are wrong.
  bool has_wrong_units = false;
  /// The bars whose prices were adjusted by adding or subtracting, rather than by ratio.
  std::optional<Finding> subtractive{};
};

Adjustment find_adjustment(SymbolBars& bars);

}  // namespace liushui
