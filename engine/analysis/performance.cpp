#include "engine/analysis/performance.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/statistics.h"

namespace liushui {
namespace {

double ratio(double value, double divisor) { return divisor > 0 ? value / divisor : 0; }

double annualised(double growth, double periods, double periods_per_year) {
  return growth > 0 ? std::pow(growth, periods_per_year / periods) - 1 : -1;
}

double downside_deviation(std::vector<double> returns) {
  for (double& value : returns) value = value < 0 ? value * value : 0;
  return std::sqrt(mean(returns));
}

}  // namespace

std::vector<Drawdown> drawdowns(const EquityCurve& curve) {
  std::vector<Drawdown> found;
  double peak = curve.first_peak;
  std::optional<std::size_t> peak_at;
  for (std::size_t i = 0; i < curve.totals.size(); ++i) {
    const bool is_under = !found.empty() && !found.back().recovery;
    if (curve.totals[i] >= peak) {
      if (is_under) found.back().recovery = i;
      peak = curve.totals[i];
      peak_at = i;
      continue;
    }
    if (!is_under) found.push_back({peak_at, i, std::nullopt});
    const double depth = (curve.totals[i] / peak) - 1;
    if (depth < found.back().depth) found.back() = {peak_at, i, std::nullopt, depth};
  }
  return found;
}

Metrics curve_metrics(const EquityCurve& curve) {
  const double growth = curve.totals.back() / curve.initial;
  const double annual =
      annualised(growth, static_cast<double>(curve.totals.size()), curve.periods_per_year);
  const std::vector<double> returns = returns_of(curve.totals);
  const double volatility = deviation(returns) * std::sqrt(curve.periods_per_year);
  const double downside = downside_deviation(returns) * std::sqrt(curve.periods_per_year);
  double deepest = 0;
  std::size_t longest = 0;
  for (const Drawdown& drawdown : drawdowns(curve)) {
    deepest = std::min(deepest, drawdown.depth);
    longest = std::max(longest, drawdown.recovery.value_or(curve.totals.size()) -
                                    (drawdown.peak ? *drawdown.peak + 1 : 0));
  }
  return {
      {"initial_cash", curve.initial},
      {"final_equity", curve.totals.back()},
      {"total_return_pct", (growth - 1) * 100},
      {"annual_return_pct", annual * 100},
      {"annual_volatility_pct", volatility * 100},
      {"sharpe_ratio", ratio(annual - curve.risk_free, volatility)},
      {"sortino_ratio", ratio(annual - curve.risk_free, downside)},
      {"max_drawdown_pct", deepest * 100},
      {"longest_drawdown_days", static_cast<double>(longest)},
      {"calmar_ratio", ratio(annual, -deepest)},
  };
}

Metrics benchmark_metrics(const EquityCurve& curve, std::span<const double> benchmark) {
  const double periods_per_year = curve.periods_per_year;
  const std::vector<double> returns = returns_of(curve.totals);
  const std::vector<double> market = returns_of(benchmark);
  std::vector<double> active(returns.size());
  std::ranges::transform(returns, market, active.begin(), std::minus<>());
  const double beta = ratio(covariance(returns, market), covariance(market, market));
  const double risk_free = curve.risk_free / periods_per_year;
  const double alpha = (mean(returns) - risk_free) - (beta * (mean(market) - risk_free));
  const double tracking_error = deviation(active) * std::sqrt(periods_per_year);
  const double benchmark_growth = benchmark.back() / benchmark.front();
  return {
      {"benchmark_return_pct", (benchmark_growth - 1) * 100},
      {"excess_return_pct", ((curve.totals.back() / curve.initial) - benchmark_growth) * 100},
      {"alpha_pct", (std::pow(1 + alpha, periods_per_year) - 1) * 100},
      {"beta", beta},
      {"tracking_error_pct", tracking_error * 100},
      {"information_ratio", ratio(mean(active) * periods_per_year, tracking_error)},
  };
}

std::vector<PeriodReturn> period_returns(const EquityCurve& curve, std::span<const Time> times,
                                         int months) {
  const auto period_of = [&](std::size_t i) { return month_number(day_of(times[i])) / months; };
  std::vector<double> levels{curve.initial};
  std::vector<PeriodReturn> periods;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (i + 1 < times.size() && period_of(i + 1) == period_of(i)) continue;
    levels.push_back(curve.totals[i]);
    periods.push_back(
        {first_day_of_month(period_of(i) * months), returns_of(std::span(levels).last(2)).front()});
  }
  return periods;
}

}  // namespace liushui
