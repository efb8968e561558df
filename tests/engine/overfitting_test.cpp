#include "engine/analysis/overfitting.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "engine/base/error.h"

namespace liushui {
namespace {

TEST(Overfitting, TrialsThatTakeTurnsAreAlwaysOverfit) {
  TrialReturns trials(4, 2);
  trials.add(std::vector{0.01, 0.03, -0.01, -0.03});
  trials.add(std::vector{-0.01, -0.03, 0.01, 0.03});
  EXPECT_EQ(trials.cross_validate().overfitting, 1);
  EXPECT_EQ(trials.cross_validate().loss, 1);

  trials.add(std::vector{0.02, 0.03, 0.03, 0.02});
  EXPECT_EQ(trials.cross_validate().overfitting, 0);
  EXPECT_EQ(trials.cross_validate().loss, 0);
}

TEST(Overfitting, ALoneTrialIsTestedAgainstZero) {
  // Skew 0 and kurtosis 1 leave a standard error of 1 / sqrt(3), and so a z of 1.5.
  const std::vector returns{0.0, 0.02, 0.0, 0.02};
  const Deflation found = TrialReturns(4, 2).deflate(returns, 1);
  EXPECT_NEAR(found.sharpe, std::sqrt(0.75), 1e-12);
  EXPECT_EQ(found.expected_best, 0);
  EXPECT_NEAR(found.probability, 0.9331928, 1e-7);
}

TEST(Overfitting, RefusesOddBlocksAndUnequalTrials) {
  EXPECT_THROW(TrialReturns(40, 3), Error);
  EXPECT_THROW(TrialReturns(40, 2).add(std::vector{0.0}), Error);
}

}  // namespace
}  // namespace liushui
