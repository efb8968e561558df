#pragma once

// What a window's running sums say, given its length and its newest sample.

#include "engine/kernels/lanes/elements.h"
#include "engine/kernels/lanes/running_sums.h"

namespace liushui::LIUSHUI_LANES {

inline double sum(Total total, double /*n*/, Sample /*newest*/) { return total.high + total.low; }

inline double mean(Total total, double n, Sample /*newest*/) {
  return quotient(total.high, total.low, n);
}

inline double linear_mean(WeightedTotal total, double n, Sample /*newest*/) {
  return quotient(total.high, total.low, n * (n + 1) / 2);
}

inline double variance(Squares sums, double n, Sample /*newest*/) {
  return at_least(0, sums.spread(n)) * (1 / (n - 1));
}

inline double deviation(Squares sums, double n, Sample newest) {
  return sqrt(variance(sums, n, newest));
}

inline double skewness(Moments sums, double n, Sample /*newest*/) {
  const double spread = sums.lower.spread(n);
  return (n * sqrt(n - 1) / (n - 2)) * sums.third(n) / finite_or_nan(spread * sqrt(spread));
}

inline double kurtosis(Moments sums, double n, Sample /*newest*/) {
  const double spread = sums.lower.spread(n);
  const double ratio = sums.fourth(n) / finite_or_nan(spread * spread);
  return ((n - 1) / ((n - 2) * (n - 3))) * (((n + 1) * n * ratio) - (3 * (n - 1)));
}

inline double trend_slope(Trend sums, double n, Sample /*newest*/) { return sums.slope(n); }

// A line through two points fits exactly, and rounding must not break such ties.

inline double trend_residual(Trend sums, double n, Sample newest) {
  const double fitted = (sums.values.sum * (1 / n)) + (sums.slope(n) * ((n - 1) * 0.5));
  return (sums.values.offset(newest.first) - fitted) * (n == 2 ? 0 : 1);
}

inline double trend_r2(Trend sums, double n, Sample /*newest*/) {
  const double share = sums.slope(n) * sums.cross(n) / finite_or_nan(sums.values.spread(n));
  return at_least(n == 2 ? 1 : 0, at_most(1, finite_or_nan(share)));
}

inline double covariance(Products sums, double n, Sample /*newest*/) {
  return sums.cross(n) * (1 / (n - 1));
}

inline double correlation(Products sums, double n, Sample /*newest*/) {
  const double spreads = finite_or_nan(sums.first.spread(n) * sums.second.spread(n));
  const double value = finite_or_nan(sums.cross(n) / sqrt(spreads));
  return at_least(-1, at_most(1, value * (n == 2 ? 2 : 1)));
}

inline double slope(Products sums, double n, Sample /*newest*/) { return sums.slope(n); }

inline double residual(Products sums, double n, Sample newest) {
  const double y = sums.first.offset(newest.first) - (sums.first.sum * (1 / n));
  const double x = sums.second.offset(newest.second) - (sums.second.sum * (1 / n));
  return (y - (sums.slope(n) * x)) * (n == 2 ? 0 : 1);
}

inline double r2(Products sums, double n, Sample newest) {
  const double value = correlation(sums, n, newest);
  return value * value;
}

}  // namespace liushui::LIUSHUI_LANES
