#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace liushui {

/// The blocks are limited, because the number of splits grows as 2^blocks.
inline constexpr std::size_t kMostBlocks = 16;

/// A deflated Sharpe ratio. Sharpe ratios here are per period: the mean return over its sample
/// deviation.
struct Deflation {
  double sharpe = 0;
  /// The Sharpe ratio that the best of the trials is expected to show if none has any skill.
  double expected_best = 0;
  /// The probability that the true Sharpe ratio is above `expected_best`. NaN if the returns never
  /// vary.
  double probability = 0;
};

/// The probabilities of overfitting and of loss, over all splits of the blocks into halves. Each is
/// NaN for fewer than two trials, or fewer than two returns a block.
struct CrossValidation {
  /// The share of the splits in which the best trial of one half ranks below the median in the
  /// other.
  double overfitting = 0;
  /// The share of the splits in which that trial loses money in the other half.
  double loss = 0;
};

/// Takes the returns of one trial after another, and keeps only a few sums of each.
class TrialReturns {
 public:
  /// The periods are cut into `blocks` runs of nearly equal length. `blocks` must be even.
  TrialReturns(std::size_t periods, std::size_t blocks);

  void add(std::span<const double> returns);

  /// The deflated Sharpe ratio of `returns`, as the best of `trials`. Those that were added give
  /// the spread of Sharpe ratios; `trials` also counts those whose returns are not known.
  Deflation deflate(std::span<const double> returns, std::size_t trials) const;

  /// Cross-validates combinatorially and symmetrically: every half of the blocks chooses a trial
  /// for the other half.
  CrossValidation cross_validate() const;

 private:
  struct Block {
    std::size_t first = 0;
    std::size_t size = 0;
    /// For each trial, the sum of its returns in the block, and of their squares.
    std::vector<double> sums{};
    std::vector<double> squares{};
  };

  /// Each trial's Sharpe ratio over the blocks whose bits are set.
  std::vector<double> sharpes_over(unsigned chosen) const;

  std::size_t periods_;
  std::vector<Block> blocks_;
  /// The Sharpe ratios of the trials whose returns vary.
  std::vector<double> sharpes_;
};

}  // namespace liushui
