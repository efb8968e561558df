#pragma once

#include <string>
#include <vector>

#include "engine/plan/catalog.h"
#include "engine/stream/options.h"

namespace liushui {

/// Whole series, which are the caller's and lie outside the memory limit.
struct Computed {
  std::vector<Time> times;
  /// For each expression, dates × symbols, each row in its own day's yuan.
  std::vector<std::vector<double>> values;
  std::vector<bool> is_condition;
  std::vector<std::string> warnings;
};

Computed compute(const Dataset& dataset, const Indicators& indicators,
                 const std::vector<std::string>& expressions, const ActionOptions& options);

}  // namespace liushui
