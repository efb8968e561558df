#include "engine/analysis/statistics.h"

#include <numeric>

#include "engine/base/nan.h"

namespace liushui {

double mean(std::span<const double> values) {
  if (values.empty()) return kNaN;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double covariance(std::span<const double> a, std::span<const double> b) {
  if (a.size() < 2) return kNaN;
  const double mean_a = mean(a);
  const double mean_b = mean(b);
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - mean_a) * (b[i] - mean_b);
  return sum / static_cast<double>(a.size() - 1);
}

double deviation(std::span<const double> values) { return std::sqrt(covariance(values, values)); }

std::vector<double> returns_of(std::span<const double> levels) {
  std::vector<double> returns;
  for (std::size_t i = 1; i < levels.size(); ++i) {
    // An account that has lost everything stays where it is.
    returns.push_back(levels[i] == levels[i - 1] ? 0 : (levels[i] / levels[i - 1]) - 1);
  }
  return returns;
}

}  // namespace liushui
