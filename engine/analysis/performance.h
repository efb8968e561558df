#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/time.h"

namespace liushui {

inline constexpr double kSessionsPerYear = 243;

/// Named figures, in the order they are shown.
using Metrics = std::vector<std::pair<std::string, double>>;

struct EquityCurve {
  double initial = 0;
  std::span<const double> totals;
  double periods_per_year = kSessionsPerYear;
  /// The first peak that drawdown is measured from.
  double first_peak = initial;
  /// The yearly risk-free rate.
  double risk_free = 0;
};

/// Return, risk, and their ratios. A ratio whose divisor is zero or unknown is 0.
Metrics curve_metrics(const EquityCurve& curve);
/// Compares the curve with `benchmark`, which has a level for each of the curve's dates.
Metrics benchmark_metrics(const EquityCurve& curve, std::span<const double> benchmark);

/// One fall from a peak. Its peak, trough and recovery are positions in the curve.
struct Drawdown {
  /// The peak has no position if it was the initial cash.
  std::optional<std::size_t> peak;
  std::size_t trough = 0;
  std::optional<std::size_t> recovery;
  /// The fall from the peak as a share of it, which is negative.
  double depth = 0;
};
/// Every drawdown of the curve, in the order in which they happened.
std::vector<Drawdown> drawdowns(const EquityCurve& curve);

struct PeriodReturn {
  Day first_day = 0;
  double value = 0;
};
/// The curve's returns by calendar periods of `months` months: 1 or 12.
std::vector<PeriodReturn> period_returns(const EquityCurve& curve, std::span<const Time> times,
                                         int months);

}  // namespace liushui
