#include "engine/analysis/overfitting.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "engine/analysis/statistics.h"
#include "engine/base/error.h"
#include "engine/base/nan.h"

namespace liushui {
namespace {

// A variance this far below the mean square is what rounding leaves of constant returns.
constexpr double kFlatVarianceShare = 1e-12;

double normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

/// The z that a standard normal exceeds with this probability.
double normal_threshold(double tail) {
  double low = -40;
  double high = 40;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = (low + high) / 2;
    (normal_tail(middle) > tail ? low : high) = middle;
  }
  return low;
}

/// The expected maximum of `count` independent standard normals.
double expected_normal_maximum(double count) {
  if (count < 2) return 0;
  return ((1 - std::numbers::egamma) * normal_threshold(1 / count)) +
         (std::numbers::egamma * normal_threshold(1 / (count * std::numbers::e)));
}

/// The Sharpe ratio from sums of the returns, or NaN if the returns never vary.
double sharpe_of_sums(double sum, double squares, double count) {
  const double spread = squares - (sum * sum / count);
  if (!(spread > kFlatVarianceShare * squares)) return kNaN;
  return sum / count / std::sqrt(spread / (count - 1));
}

struct ReturnSums {
  double sum = 0;
  double squares = 0;
};

ReturnSums sums_of_returns(std::span<const double> returns) {
  ReturnSums sums;
  for (const double value : returns) {
    sums.sum += value;
    sums.squares += value * value;
  }
  return sums;
}

double sharpe_of_returns(std::span<const double> returns) {
  const ReturnSums sums = sums_of_returns(returns);
  return sharpe_of_sums(sums.sum, sums.squares, static_cast<double>(returns.size()));
}

/// The standard error of a Sharpe ratio, which fat tails and a negative skew raise.
double sharpe_standard_error(std::span<const double> returns, double sharpe) {
  const auto count = static_cast<double>(returns.size());
  const double centre = mean(returns);
  double second = 0;
  double third = 0;
  double fourth = 0;
  for (const double value : returns) {
    const double square = (value - centre) * (value - centre);
    second += square / count;
    third += square * (value - centre) / count;
    fourth += square * square / count;
  }
  const double skew = third / (second * std::sqrt(second));
  const double kurtosis = fourth / (second * second);
  return std::sqrt((1 - (skew * sharpe) + ((kurtosis - 1) / 4 * sharpe * sharpe)) / (count - 1));
}

/// Adds one split to the counts. A choice that ranks exactly in the middle counts as half.
void count_split(std::span<const double> training, std::span<const double> test,
                 CrossValidation& counts) {
  const double chosen =
      test[static_cast<std::size_t>(std::ranges::max_element(training) - training.begin())];
  const auto better = std::ranges::count_if(test, [&](double other) { return other > chosen; });
  const auto worse = std::ranges::count_if(test, [&](double other) { return other < chosen; });
  if (better >= worse) counts.overfitting += better > worse ? 1 : 0.5;
  if (chosen < 0) counts.loss += 1;
}

}  // namespace

TrialReturns::TrialReturns(std::size_t periods, std::size_t blocks) : periods_(periods) {
  if (blocks < 2 || blocks > kMostBlocks || blocks % 2 != 0)
    fail("blocks is ", blocks, ", but must be an even number from 2 to ", kMostBlocks, ".");
  for (std::size_t i = 0; i < blocks; ++i) {
    const std::size_t first = i * periods / blocks;
    blocks_.push_back({first, ((i + 1) * periods / blocks) - first});
  }
}

void TrialReturns::add(std::span<const double> returns) {
  if (returns.size() != periods_)
    fail("A trial has ", returns.size(), " returns, but the others have ", periods_, ".");
  for (Block& block : blocks_) {
    const ReturnSums sums = sums_of_returns(returns.subspan(block.first, block.size));
    block.sums.push_back(sums.sum);
    block.squares.push_back(sums.squares);
  }
  if (const double sharpe = sharpe_of_returns(returns); !std::isnan(sharpe))
    sharpes_.push_back(sharpe);
}

Deflation TrialReturns::deflate(std::span<const double> returns, std::size_t trials) const {
  // One trial shows no spread, so that of independent trials without skill stands in.
  const double spread =
      sharpes_.size() > 1 ? deviation(sharpes_) : 1 / std::sqrt(static_cast<double>(periods_) - 1);
  const double expected_best = spread * expected_normal_maximum(static_cast<double>(trials));
  const double sharpe = sharpe_of_returns(returns);
  return {sharpe, expected_best,
          normal_tail((expected_best - sharpe) / sharpe_standard_error(returns, sharpe))};
}

std::vector<double> TrialReturns::sharpes_over(unsigned chosen) const {
  std::vector<double> sums(blocks_.front().sums.size());
  std::vector<double> squares(sums.size());
  double count = 0;
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    if (((chosen >> i) & 1U) == 0) continue;
    const Block& block = blocks_[i];
    count += static_cast<double>(block.size);
    std::ranges::transform(sums, block.sums, sums.begin(), std::plus<>());
    std::ranges::transform(squares, block.squares, squares.begin(), std::plus<>());
  }
  std::ranges::transform(sums, squares, sums.begin(), [count](double sum, double square) {
    const double sharpe = sharpe_of_sums(sum, square, count);
    return std::isnan(sharpe) ? 0 : sharpe;
  });
  return sums;
}

CrossValidation TrialReturns::cross_validate() const {
  if (blocks_.front().sums.size() < 2 || periods_ < 2 * blocks_.size()) return {kNaN, kNaN};
  const unsigned all = (1U << blocks_.size()) - 1;
  CrossValidation counts;
  double splits = 0;
  // Only the halves without the last block are visited: their complements are the others.
  for (unsigned half = 0; half <= all / 2; ++half) {
    if (2 * static_cast<std::size_t>(std::popcount(half)) != blocks_.size()) continue;
    const std::vector<double> one = sharpes_over(half);
    const std::vector<double> other = sharpes_over(all ^ half);
    count_split(one, other, counts);
    count_split(other, one, counts);
    splits += 2;
  }
  return {counts.overfitting / splits, counts.loss / splits};
}

}  // namespace liushui
