#pragma once

#include "engine/base/warnings.h"
#include "engine/research/forward_return_tracker.h"

namespace liushui {

/// The labels of every symbol. They belong to the caller, and do not count toward the memory limit.
struct ForwardReturns {
  /// The times of the signals whose returns have ended, and of the bars that they end on.
  std::vector<Time> times;
  std::vector<Time> end_times;
  /// The returns, as signals × symbols. NaN where the symbol was outside the universe, or could not
  /// be bought.
  std::vector<double> values;
  std::vector<Warning> warnings;
};

ForwardReturns forward_returns(const Dataset& dataset, const Indicators& indicators,
                               const LabelOptions& labels, const ActionOptions& options);

}  // namespace liushui
