#include <numeric>

#include "tests/engine/test_market.h"

namespace liushui {
namespace {

TEST(Time, ReadsCommonSpellings) {
  constexpr Time kLeapDay = 1'709'164'800;
  for (const char* text :
       {"2024-02-29", "2024/2/29", "20240229", " 2024.02.29 ", "2024-02-28T16:00:00Z"}) {
    EXPECT_EQ(parse_time(text), kLeapDay) << text;
  }
  EXPECT_EQ(parse_time("2024-02-29 09:31"), kLeapDay + 34'260);
  EXPECT_EQ(parse_time("2024-02-29 09:31:00+08:00"), kLeapDay + 34'260);
  for (const char* text :
       {"", "2023-02-29", "01/02/2024", "2024-13-01", "2024-02-29 25:00", "202402"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Time, AMonthLaterStaysInThatMonth) {
  EXPECT_EQ(format_day(add_months(day_of(to_time("2023-01-31")), 1)), "2023-02-28");
  EXPECT_EQ(format_day(add_months(day_of(to_time("2024-02-29")), 12)), "2025-02-28");
}

TEST(Symbol, EveryVendorsSpellingIsCanonical) {
  for (const char* text : {"600000", "sh.600000", "SH600000", "600000.XSHG", "600000.ss"}) {
    EXPECT_EQ(canonical_symbol(text), "600000.SH") << text;
  }
  EXPECT_EQ(canonical_symbol("000001"), "000001.SZ");
  EXPECT_EQ(canonical_symbol("920985"), "920985.BJ");
  EXPECT_EQ(canonical_symbol("AAPL"), "AAPL");
}

TEST(Money, RoundsHalfUpToTheFen) {
  EXPECT_EQ(portion(Money::of(123'500), Rate::of(0.00025), kFen), Money::of(30.88));
  EXPECT_EQ(worth(1, Price::of(1.005), kFen), Money::of(1.01));
}

TEST(Money, ThrowsInsteadOfWrapping) {
  EXPECT_THROW(Money::of(9e12) + Money::of(9e12), Error);
  EXPECT_THROW(worth(1'000'000'000'000, Price::of(100)), Error);
  EXPECT_THROW(Money::of(kNaN), Error);
}

TEST(MemoryBudget, RefusesToPassItsLimitAndRemembersItsPeak) {
  MemoryBudget budget(1000);
  {
    const Buffer<char> first(600, &budget);
    EXPECT_THROW(Buffer<char>(600, &budget), MemoryLimitError);
  }
  EXPECT_EQ(budget.used(), 0);
  EXPECT_EQ(budget.peak(), 600);
}

TEST_F(MarketTest, ALogReadsBackWhatItSpilled) {
  MemoryBudget budget(4 * kKilobyte);
  Spool spool(cache_folder());
  RecordLog<int> log(spool, budget, 400);
  std::vector<int> expected(10'007);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int value : expected) log.push_back(value);
  EXPECT_EQ(log.read(), expected);
  EXPECT_EQ(log.read(9950), std::vector(expected.begin() + 9950, expected.end()));
}

TEST(Threads, EveryTaskRunsOnce) {
  Monitor monitor;
  std::vector<int> runs(1000);
  parallel_for(runs.size(), 4, monitor, "",
               [&](std::size_t task, const CancelPoint&) { ++runs[task]; });
  EXPECT_EQ(runs, std::vector(1000, 1));
}

TEST(Threads, TheLowestFailureIsReported) {
  Monitor monitor;
  const Task task = [](std::size_t index, const CancelPoint&) {
    if (index == 5) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (index >= 5) fail("task ", index);
  };
  EXPECT_EQ(error_of([&] { parallel_for(100, 4, monitor, "", task); }), "task 5");
}

TEST(Threads, TheMonitorStopsTasksThatNeverEnd) {
  int reports = 0;
  Monitor monitor([&](std::string_view, std::size_t, std::size_t) {
    if (++reports == 2) fail("interrupted");
  });
  const Task endless = [](std::size_t, const CancelPoint& cancel_point) {
    while (true) cancel_point();
  };
  EXPECT_EQ(error_of([&] { parallel_for(3, 3, monitor, "", endless); }), "interrupted");
}

}  // namespace
}  // namespace liushui
