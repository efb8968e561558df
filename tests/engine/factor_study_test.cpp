#include "engine/research/factor_study.h"

#include <cstring>

#include "engine/analysis/factor_tests.h"
#include "engine/analysis/overlap.h"
#include "engine/kernels/dispatch.h"
#include "engine/research/forward_returns.h"
#include "tests/engine/test_market.h"

namespace liushui {
namespace {

class RankerTest : public testing::Test {
 protected:
  std::vector<WholeRank> ranks_of(const std::vector<double>& values) {
    std::vector<WholeRank> ranks(values.size());
    ranker.rank(values, ranks);
    return ranks;
  }
  std::vector<Quantile> thirds_of(const std::vector<double>& values) {
    std::vector<Quantile> quantiles(values.size());
    ranker.assign_quantiles(ranks_of(values), 3, quantiles);
    return quantiles;
  }

  MemoryBudget budget;
  Ranker ranker{{.kernels = *choose_instruction_set().kernels, .budget = budget, .lanes = 6}};
};

TEST_F(RankerTest, NarrowingEqualsRankingAgain) {
  const std::vector<WholeRank> all = ranks_of({5, 1, 5, kNaN, 3, 9});
  EXPECT_EQ(all, (std::vector<WholeRank>{7, 2, 7, 0, 4, 10}));
  const std::vector<WholeRank> again = ranks_of({5, kNaN, 5, kNaN, 3, kNaN});
  EXPECT_TRUE(std::ranges::equal(ranker.narrow(all, again), again));
}

TEST_F(RankerTest, TiesShareAQuantile) {
  EXPECT_EQ(thirds_of({6, 5, 4, 3, 2, 1}), (std::vector<Quantile>{3, 3, 2, 2, 1, 1}));
  EXPECT_EQ(thirds_of({1, 2, 2, 2, 3, 4}), (std::vector<Quantile>{1, 1, 1, 1, 3, 3}));
  EXPECT_EQ(thirds_of({0, 1, 1, 1, 1, kNaN}), (std::vector<Quantile>{1, 3, 3, 3, 3, 0}));
  EXPECT_EQ(thirds_of({7, 7, 7, 7, 7, 7}), std::vector<Quantile>(6, 0));
}

TEST_F(RankerTest, CorrelationsHoldAtAnyScale) {
  const std::vector<double> returns{2, 1, 4, 3, 5, kNaN};
  for (const double scale : {1e-310, 1.0, 3e307}) {
    std::vector<double> factor{scale, 2 * scale, 3 * scale, 4 * scale, 5 * scale, kNaN};
    const std::vector<WholeRank> ranks = ranks_of(factor);
    EXPECT_DOUBLE_EQ(rank_correlation(ranks, ranks_of(returns)), 0.8);
    standardize(factor, ranks);
    EXPECT_NEAR(compare_returns(factor, returns, ranks).correlation, 0.8, 1e-12);
  }
}

TEST(OverlapTest, PartsTakeThePeriodsInTurn) {
  const std::vector<double> returns{1, kNaN, 0.5, -3, 0, 9};
  EXPECT_EQ(staggered_growth(returns, 2), (std::vector<double>{1.5, 1.5, 2, 1.5, 1.5, 1.5}));
}

TEST(OverlapTest, WithoutOverlapTheStatisticIsStudents) {
  const std::vector<double> figures{1, 2, kNaN, 3, 4, 5};
  EXPECT_DOUBLE_EQ(overlapping_t(figures, 1), 3 / std::sqrt(2.5 / 5));
  EXPECT_TRUE(std::isnan(overlapping_t(figures, 2)));
}

using FactorStudyTest = MarketTest;

bool has_same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0;
}

TEST_F(FactorStudyTest, ALabelRunsFromOpenToOpenAcrossAnExDate) {
  add("600000.SH", {{"open", {20, 20.5, 10.25, 10.66}},
                    {"high", {21, 21, 11, 11}},
                    {"low", {19, 19, 10, 10}},
                    {"close", {20, 20, 10.4, 10.5}},
                    {"preclose", {20, 20, 10, 10.4}}});
  const ForwardReturns labels = forward_returns(dataset(), {}, {.horizon = 1}, {});
  ASSERT_EQ(labels.values.size(), 2U);
  EXPECT_NEAR(labels.values[0], 0, 1e-15);
  EXPECT_NEAR(labels.values[1], 0.04, 1e-15);
  EXPECT_EQ(format_time(labels.end_times[0]), "2024-03-06");
}

TEST_F(FactorStudyTest, ThreadsAndPartitionsChangeNoBit) {
  add_random(130, 40);
  StudyOptions study{.horizons = {1, 4}, .universe = "volume > 9000"};
  for (int window = 1; window <= 33; ++window)
    study.factors.push_back(concat("rank(close / delay(close, ", window, "))"));
  const FactorStudy one = study_factors(dataset(), {}, study, {.threads = 1, .partition_rows = 3});
  const FactorStudy two = study_factors(dataset(), {}, study, {.threads = 2});
  EXPECT_GT(std::ranges::count_if(one.ic, [](double ic) { return std::abs(ic) > 0; }), 1000);
  for (const auto figures : {&FactorStudy::coverage, &FactorStudy::ic, &FactorStudy::rank_ic,
                             &FactorStudy::last_bar_rank_ic, &FactorStudy::mean_returns,
                             &FactorStudy::quantile_returns, &FactorStudy::turnover}) {
    EXPECT_TRUE(has_same_bits(one.*figures, two.*figures));
  }
}

TEST_F(FactorStudyTest, SignalsAtSessionEndsAreASampleOfAllSignals) {
  add_random(12, 20, 4);
  Dataset hourly = dataset();
  hourly.bar_minutes = 60;
  StudyOptions study{.factors = {"volume"}, .horizons = {9}};
  const FactorStudy all = study_factors(hourly, {}, study, {});
  study.every = 0;
  const FactorStudy daily = study_factors(hourly, {}, study, {});
  ASSERT_EQ(daily.signals.size(), 20U);
  for (std::size_t day = 0; day < 17; ++day) EXPECT_EQ(daily.ic[day], all.ic[(4 * day) + 3]);
}

}  // namespace
}  // namespace liushui
