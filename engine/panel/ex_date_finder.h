#pragma once

#include <optional>
#include <span>

#include "engine/base/memory.h"
#include "engine/market/rulebook.h"
#include "engine/panel/dataset.h"
#include "engine/panel/ex_date.h"

namespace liushui {

/// One symbol's columns on a calendar. `preclose` and `factor` are empty if they are not stored.
struct RatioSources {
  std::span<const Time> calendar;
  std::span<const std::uint8_t> traded;
  /// With the prices of filler rows.
  std::span<const double> close;
  std::span<const double> preclose;
  std::span<const double> factor;
  /// With corporate actions to say when a suspended symbol goes ex, a filler row that said so
  /// earlier would have it booked twice.
  bool trusts_fillers = true;
};

struct FoundExDates {
  Buffer<ExDate> ex_dates;
  /// The first fall beyond any daily limit that nothing explains.
  std::optional<Time> unexplained_fall;
  /// The first corporate action that is far from what `preclose` says.
  std::optional<Time> disputed_action;
  /// The first `preclose` well above the last close that no corporate action explains.
  std::optional<Time> rising_preclose;
};

/// Takes each ratio from `preclose`, else from the corporate actions, else from the factor.
FoundExDates find_ex_dates(const RatioSources& bars, const SymbolSource& source,
                           const Rulebook& rulebook, MemoryBudget& budget);

}  // namespace liushui
