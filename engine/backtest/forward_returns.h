#pragma once

#include "engine/backtest/labeller.h"
#include "engine/base/warnings.h"

namespace liushui {

/// These are the caller's, and lie outside the memory limit.
struct ForwardReturns {
  /// The signals whose returns have ended, and the bars that they end on.
  std::vector<Time> times;
  std::vector<Time> end_times;
  /// Signals × symbols. NaN where the symbol was no member, or could not be bought.
  std::vector<double> values;
  std::vector<Warning> warnings;
};

ForwardReturns forward_returns(const Dataset& dataset, const Indicators& indicators,
                               const LabelOptions& labels, const ActionOptions& options);

}  // namespace liushui
