#include "engine/analysis/factor_tests.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/nan.h"
#include "engine/kernels/rank.h"

namespace liushui {
namespace {

template <class T>
using ByQuantile = std::array<T, kMostQuantiles + 1>;

double mean_over(std::span<const double> values, std::span<const WholeRank> sample) {
  double sum = 0;
  std::size_t count = 0;
  for (std::size_t lane = 0; lane < values.size(); ++lane) {
    if (sample[lane] == 0) continue;
    sum += values[lane];
    ++count;
  }
  return count == 0 ? kNaN : sum / static_cast<double>(count);
}

}  // namespace

Ranker::Ranker(const OperatorSetup& setup)
    : rank_(make_rank(setup)),
      fractions_(setup.lanes, &setup.budget),
      by_rank_((2 * setup.lanes) + 1, &setup.budget),
      narrowed_(setup.lanes, &setup.budget) {}

std::size_t Ranker::rank(std::span<const double> values, std::span<WholeRank> ranks) {
  const std::array inputs{values.data()};
  rank_->compute({.close = values.data(), .ex_dates = {}}, inputs, fractions_.data());
  const auto count = std::ranges::count_if(values, [](double x) { return !std::isnan(x); });
  const auto scale = static_cast<double>(2 * count);
  std::ranges::transform(fractions_, ranks.begin(), [scale](double fraction) {
    return std::isnan(fraction) ? 0 : static_cast<WholeRank>(std::lrint(fraction * scale));
  });
  return static_cast<std::size_t>(count);
}

std::size_t Ranker::count_ranks(std::span<const WholeRank> ranks,
                                std::span<const WholeRank> sample) {
  std::ranges::fill(by_rank_, 0);
  for (std::size_t lane = 0; lane < ranks.size(); ++lane)
    ++by_rank_[sample[lane] == 0 ? 0 : ranks[lane]];
  return ranks.size() - std::exchange(by_rank_[0], 0);
}

std::span<const WholeRank> Ranker::narrow(std::span<const WholeRank> ranks,
                                          std::span<const WholeRank> sample) {
  count_ranks(ranks, sample);
  std::uint32_t below = 0;
  for (std::uint32_t& entry : std::span(by_rank_).subspan(1)) {
    const std::uint32_t tied = entry;
    entry = (2 * below) + tied + 1;
    below += tied;
  }
  for (std::size_t lane = 0; lane < ranks.size(); ++lane)
    narrowed_[lane] = by_rank_[sample[lane] == 0 ? 0 : ranks[lane]];
  return narrowed_;
}

void Ranker::assign_quantiles(std::span<const WholeRank> ranks, std::size_t quantiles,
                              std::span<Quantile> out) {
  const std::size_t count = count_ranks(ranks, ranks);
  std::size_t below = 0;
  std::size_t quantile = 1;
  for (std::uint32_t& entry : by_rank_) {
    const std::size_t tied = std::exchange(entry, 0);
    if (tied == 0 || tied == count) continue;
    while (below * quantiles > quantile * (count - 1)) ++quantile;
    below += tied;
    entry = static_cast<std::uint32_t>(below == count ? quantiles : quantile);
  }
  std::ranges::transform(ranks, out.begin(),
                         [this](WholeRank rank) { return static_cast<Quantile>(by_rank_[rank]); });
}

// The sums are exact for up to a million lanes.
double rank_correlation(std::span<const WholeRank> a, std::span<const WholeRank> b) {
  std::uint64_t count = 0;
  std::uint64_t aa = 0;
  std::uint64_t ab = 0;
  std::uint64_t bb = 0;
  for (std::size_t lane = 0; lane < a.size(); ++lane) {
    count += a[lane] == 0 ? 0 : 1;
    aa += std::uint64_t{a[lane]} * a[lane];
    ab += std::uint64_t{a[lane]} * b[lane];
    bb += std::uint64_t{b[lane]} * b[lane];
  }
  const auto centred = [count](std::uint64_t sum) {
    return static_cast<double>(
        static_cast<std::int64_t>(sum - (count * (count + 1) * (count + 1))));
  };
  const double spread = centred(aa) * centred(bb);
  return spread > 0 ? std::clamp(centred(ab) / std::sqrt(spread), -1.0, 1.0) : kNaN;
}

void standardize(std::span<double> values, std::span<const WholeRank> sample) {
  double largest = 0;
  for (std::size_t lane = 0; lane < values.size(); ++lane) {
    if (sample[lane] == 0) values[lane] = 0;
    largest = std::max(largest, std::abs(values[lane]));
  }
  // A power of two changes no digit, and keeps the squares from overflowing or vanishing.
  constexpr int kWidestExponent = 1000;
  const double scale =
      std::ldexp(1.0, -std::clamp(std::ilogb(largest), -kWidestExponent, kWidestExponent));
  for (double& value : values) value *= scale;

  const double centre = mean_over(values, sample);
  double squares = 0;
  for (std::size_t lane = 0; lane < values.size(); ++lane) {
    if (sample[lane] != 0) values[lane] -= centre;
    squares += values[lane] * values[lane];
  }
  const double shrink = squares > 0 ? 1 / std::sqrt(squares) : 0;
  for (double& value : values) value *= shrink;
}

SampleReturns compare_returns(std::span<const double> factor, std::span<const double> returns,
                              std::span<const WholeRank> sample) {
  const double centre = mean_over(returns, sample);
  double squares = 0;
  double products = 0;
  for (std::size_t lane = 0; lane < factor.size(); ++lane) {
    if (sample[lane] == 0) continue;
    const double excess = returns[lane] - centre;
    squares += excess * excess;
    products += excess * factor[lane];
  }
  return {centre, squares > 0 ? std::clamp(products / std::sqrt(squares), -1.0, 1.0) : kNaN};
}

void quantile_means(std::span<const Quantile> quantiles, std::span<const double> returns,
                    std::span<double> out) {
  ByQuantile<double> sums{};
  ByQuantile<std::uint32_t> counts{};
  for (std::size_t lane = 0; lane < quantiles.size(); ++lane) {
    if (std::isnan(returns[lane])) continue;
    sums[quantiles[lane]] += returns[lane];
    ++counts[quantiles[lane]];
  }
  for (std::size_t q = 1; q <= out.size(); ++q)
    out[q - 1] = counts[q] == 0 ? kNaN : sums[q] / counts[q];
}

void quantile_turnover(std::span<const Quantile> now, std::span<const Quantile> before,
                       std::span<double> out) {
  ByQuantile<std::uint32_t> members{};
  ByQuantile<std::uint32_t> newcomers{};
  ByQuantile<bool> had_members{};
  for (std::size_t lane = 0; lane < now.size(); ++lane) {
    ++members[now[lane]];
    newcomers[now[lane]] += now[lane] == before[lane] ? 0 : 1;
    had_members[before[lane]] = true;
  }
  for (std::size_t q = 1; q <= out.size(); ++q) {
    const bool is_known = members[q] > 0 && had_members[q];
    out[q - 1] = is_known ? static_cast<double>(newcomers[q]) / members[q] : kNaN;
  }
}

}  // namespace liushui
