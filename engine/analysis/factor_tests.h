#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/kernels/operator.h"

// Statistics of one cross-section. Every array has an item for each lane, but for those by
// quantile.

namespace liushui {

/// Twice a lane's average rank, which makes ties whole numbers. 0 for a lane that is left out.
using WholeRank = std::uint32_t;
/// A lane's quantile, counted from 1 for the lowest values. 0 for a lane that is left out.
using Quantile = std::uint8_t;

/// Ranks cross-sections, and derives from ranks what would else need sorting again. For one thread.
class Ranker {
 public:
  static constexpr std::size_t kBytesPerLane = 48;

  explicit Ranker(const OperatorSetup& setup);

  /// Ranks the values, and returns how many are not NaN.
  std::size_t rank(std::span<const double> values, std::span<WholeRank> ranks);
  /// The ranks among the lanes that `sample` ranks too. Valid until the next call.
  std::span<const WholeRank> narrow(std::span<const WholeRank> ranks,
                                    std::span<const WholeRank> sample);
  /// Cuts at the values' own quantiles, a value on a cut going below it, so equal values stay
  /// together. The highest is always in the top one. If all are equal, none has a quantile.
  void assign_quantiles(std::span<const WholeRank> ranks, std::size_t quantiles,
                        std::span<Quantile> out);

 private:
  /// Leaves in `by_rank_` how many lanes of `sample` have each rank, and returns their sum.
  std::size_t count_ranks(std::span<const WholeRank> ranks, std::span<const WholeRank> sample);

  std::unique_ptr<Operator> rank_;
  Buffer<double> fractions_;
  Buffer<std::uint32_t> by_rank_;
  Buffer<WholeRank> narrowed_;
};

/// Spearman's correlation of two rankings of the same lanes. NaN if either is all ties.
double rank_correlation(std::span<const WholeRank> a, std::span<const WholeRank> b);

/// Gives the values of the lanes that `sample` ranks a sum of 0 and a sum of squares of 1.
void standardize(std::span<double> values, std::span<const WholeRank> sample);

struct SampleReturns {
  double mean = 0;
  /// Pearson's correlation of the returns with the factor. It is meaningless if the factor or the
  /// returns are all the same.
  double correlation = 0;
};
/// Compares the returns with the factor, over the lanes that `sample` ranks, for which `factor` is
/// standardized.
SampleReturns compare_returns(std::span<const double> factor, std::span<const double> returns,
                              std::span<const WholeRank> sample);

inline constexpr std::size_t kMostQuantiles = 100;

/// Each quantile's mean, over its lanes that have a return. NaN if it has none.
void quantile_means(std::span<const Quantile> quantiles, std::span<const double> returns,
                    std::span<double> out);
/// The share of each quantile that was not in it before. NaN if it is empty, or was.
void quantile_turnover(std::span<const Quantile> now, std::span<const Quantile> before,
                       std::span<double> out);

}  // namespace liushui
