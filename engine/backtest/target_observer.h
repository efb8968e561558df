#pragma once

#include <span>

#include "engine/base/lane_set.h"
#include "engine/trading/order.h"

namespace liushui {

/// Is told what a strategy wants to hold, which its orders alone do not show: a symbol that is
/// neither wanted nor held leads to no order. Each call comes before the orders that it leads to.
class TargetObserver {
 public:
  /// The strategy has set a target for the whole account.
  virtual void note_target(std::span<const TargetWeight> weights, std::span<const Lane> keep) = 0;
  /// The strategy has set a target for one symbol.
  virtual void note_target_of(Lane lane, double weight) = 0;
  /// The entry and exit conditions of `Signals` hold for these symbols.
  virtual void note_signals(const LaneSet& entries, const LaneSet& exits) = 0;

 protected:
  ~TargetObserver() = default;
};

}  // namespace liushui
