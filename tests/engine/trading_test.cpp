// The fill model and the ledger, which need no files.

#include <gtest/gtest.h>

#include "engine/trading/fill_model.h"
#include "engine/trading/ledger.h"

#if defined(__SANITIZE_ADDRESS__) && defined(NDEBUG)
#error "A sanitized build must keep its assertions."
#endif

namespace liushui {
namespace {

/// A bar that opens at 10.2, closes at 11, and trades 100 shares.
struct RisingBar {
  double lowest = 10;
  double paid = 1050;

  double open() const { return 10.2; }
  double high() const { return 11; }
  double low() const { return lowest; }
  double close() const { return 11; }
  double volume() const { return 100; }
  double amount() const { return paid; }
};

TEST(FillModel, AMarketOrderPaysThePriceOfItsTiming) {
  EXPECT_EQ(market_quote(RisingBar{}, FillTiming::kNextOpen).price, 10.2);
  EXPECT_EQ(market_quote(RisingBar{}, FillTiming::kClose).price, 11);
  EXPECT_EQ(market_quote(RisingBar{}, FillTiming::kNextVwap).price, 10.5);
  const Quote wrong_units = market_quote(RisingBar{.paid = 105'000}, FillTiming::kNextVwap);
  EXPECT_EQ(wrong_units.price, 11);
  EXPECT_TRUE(wrong_units.is_far_from_vwap());
  EXPECT_FALSE(is_price(market_quote(RisingBar{.paid = 0}, FillTiming::kNextVwap).price));
}

TEST(FillModel, ALimitOrderFillsOnlyIfTheBarTradesThroughIt) {
  const auto buy_up_to = [](double limit) {
    Order order;
    order.limit = Price::of(limit);
    return priced_order_price(RisingBar{}, order, Price::of(10.2));
  };
  EXPECT_EQ(buy_up_to(10.5), Price::of(10.2));
  EXPECT_EQ(buy_up_to(10.1), Price::of(10.1));
  EXPECT_EQ(buy_up_to(10), std::nullopt);
}

TEST(FillModel, TheUpperLimitStopsOnlyBuys) {
  const auto is_stopped = [](RisingBar bar, Side side, LimitFill allowed) {
    return is_stopped_by_limit(bar, side, Price::of(11), {Price::of(9), Price::of(11)}, allowed);
  };
  EXPECT_TRUE(is_stopped({}, Side::kBuy, LimitFill::kNever));
  EXPECT_FALSE(is_stopped({}, Side::kSell, LimitFill::kNever));
  EXPECT_FALSE(is_stopped({}, Side::kBuy, LimitFill::kOpened));
  EXPECT_TRUE(is_stopped({.lowest = 11}, Side::kBuy, LimitFill::kOpened));
  EXPECT_FALSE(is_stopped({.lowest = 11}, Side::kBuy, LimitFill::kTraded));
}

class LedgerTest : public testing::Test {
 protected:
  MemoryBudget budget;
  std::vector<double> prices{10, 20};
  Journal journal{{"600000.SH", "600001.SH"}, {testing::TempDir()}, budget};
  Ledger ledger{Money::of(1000), prices, journal, budget};
};

TEST_F(LedgerTest, AdjustmentsGoIntoTheJournal) {
  ledger.adjust_cash(0, Money::of(700), Money::of(5));
  ledger.adjust_shares(0, 1, 300);
  ledger.adjust_shares(0, 1, 100);
  ledger.record(0);
  Event total;
  for (const Event& event : journal.events()) {
    EXPECT_EQ(event.kind, EventKind::kAdjustment);
    total.cash += event.cash;
    total.receivable += event.receivable;
    total.shares += event.shares;
  }
  EXPECT_EQ(total.cash, Money::of(700 - 1000));
  EXPECT_EQ(total.receivable, Money::of(5));
  EXPECT_EQ(total.shares, 100);
  EXPECT_EQ(ledger.equity(), Money::of(700 + 5 + (100 * 20)));
}

// Without NDEBUG these must abort, and with it they must not.
class LedgerDeathTest : public LedgerTest {
 protected:
  // Arrow starts a thread when it is loaded, which makes a plain fork unsafe.
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(LedgerDeathTest, LotsMustAddUpToTheHolding) {
  ledger.lots(0).add(0, 100, Money::of(1000));
  EXPECT_DEBUG_DEATH(ledger.record(0), "total_shares");
}

TEST_F(LedgerDeathTest, ChangedPricesMustBeReported) {
  ledger.adjust_shares(0, 0, 100);
  ledger.record(0);
  prices[0] = 11;
  EXPECT_DEBUG_DEATH(ledger.record(1), "compute_value");
}

}  // namespace
}  // namespace liushui
