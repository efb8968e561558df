#include "engine/analysis/overlap.h"

#include <algorithm>
#include <iterator>

#include "engine/analysis/statistics.h"
#include "engine/base/nan.h"

namespace liushui {

double overlapping_t(std::span<const double> figures, std::size_t overlap) {
  constexpr std::size_t kLeastPeriods = 5;
  std::vector<double> known;
  std::ranges::copy_if(figures, std::back_inserter(known), [](double x) { return !std::isnan(x); });
  if (overlap == 0 || known.size() / overlap < kLeastPeriods) return kNaN;
  if (std::ranges::min(known) == std::ranges::max(known)) return kNaN;

  const double centre = mean(known);
  const auto error = [&](std::size_t i) {
    return std::isnan(figures[i]) ? 0 : figures[i] - centre;
  };
  double squares = 0;
  double products = 0;
  double overlapped = 0;
  for (std::size_t i = 0; i < figures.size(); ++i) {
    squares += error(i) * error(i);
    products += error(i) * overlapped;
    overlapped += error(i) - (i + 1 >= overlap ? error(i + 1 - overlap) : 0);
  }
  // Estimating the mean costs a degree of freedom for each covariance in the sum.
  const auto count = static_cast<double>(known.size());
  const double freedom = count - static_cast<double>((2 * overlap) - 1);
  const double variance = std::max(squares / (count - 1), (squares + (2 * products)) / freedom);
  return centre / std::sqrt(variance / count);
}

std::vector<double> staggered_growth(std::span<const double> returns, std::size_t overlap) {
  std::vector<double> parts(std::max<std::size_t>(overlap, 1), 1.0);
  std::vector<double> levels;
  for (const double gain : returns) {
    if (!std::isnan(gain)) parts[levels.size() % parts.size()] *= std::max(0.0, 1 + gain);
    levels.push_back(mean(parts));
  }
  return levels;
}

}  // namespace liushui
