#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/backtest/missing_bars.h"
#include "engine/backtest/strategy.h"
#include "engine/backtest/unfilled_orders.h"
#include "engine/base/nan.h"

namespace liushui {

/// A holding in a real account.
struct RealHolding {
  Lane lane = 0;
  Shares shares = 0;
  /// By default the replay's, or else the last price.
  std::optional<double> average_price{};
};

/// An order for the session after the last bar. Prices that do not apply are NaN.
struct PlannedOrder {
  Lane lane = 0;
  Side side = Side::kBuy;
  Shares shares = 0;
  Time placed = 0;
  /// False for an order from before the last bar that is still open.
  bool is_new = true;
  /// The replay has nothing left of it, but the real account has.
  bool is_retry = false;
  bool is_exit = false;
  /// A retry that rests on the replay's last whole target having left the symbol out.
  bool is_by_omission = false;
  /// The backtest filled it on the last bar, which real trading can no longer do.
  bool is_late = false;
  double limit = kNaN;
  double stop = kNaN;
  double reference_price = kNaN;
  double down_limit = kNaN;
  double up_limit = kNaN;
  /// The shares that the account allows at the reference price.
  Shares feasible = 0;
  Reason reason = Reason::kNone;
};

/// The real account as it presumably stood when the replay placed its last whole target.
struct EarlierAccount {
  /// The last bar that the target could see.
  Time bar = 0;
  std::vector<RealHolding> holdings{};
  double cash = 0;
};

struct OrderPlan {
  Time last_bar = 0;
  Day session = 0;
  /// Of the real account, at the last bar.
  double equity = 0;
  /// In the order in which the backtest would fill them; then those that it refused at once.
  std::vector<PlannedOrder> orders;
  /// What the replay held when the real account took its place.
  std::vector<std::pair<Lane, Shares>> replayed;
  std::optional<EarlierAccount> at_last_target;
  MissingBars missing;
};

/// The doubts of a replay that count for an order list: those about `symbols`, which are canonical,
/// and those about the strategy's inputs as a whole.
Warnings doubts_about(const Account& replay, const std::set<std::string>& symbols);

/// Replays a strategy, puts a real account in place of the replay's before the last bar's
/// decisions, and collects the orders for the next session. The run's own records are of no use.
class NextSession : public Strategy {
 public:
  /// No exit is retried for the holdings in `kept`.
  NextSession(std::shared_ptr<Strategy> strategy, std::vector<RealHolding> holdings, double cash,
              std::vector<Lane> kept = {});

  const OrderPlan& plan() const { return plan_; }

  Indicators indicators() const override { return strategy_->indicators(); }
  std::vector<Query> queries() const override { return strategy_->queries(); }
  bool watches_orders() const override { return true; }
  void on_start(Context& context) override;
  void on_session_start(Context& context) override { strategy_->on_session_start(context); }
  void on_bar(Context& context) override;
  void on_order(Context& context, const OrderHandle& order) override;
  void after_last_bar(Context& context) override;
  void on_leave() noexcept override { strategy_->on_leave(); }

 private:
  /// What the last bar shows of a symbol's next session.
  struct Outlook {
    bool is_st = false;
    bool closed_at_up = false;
    bool closed_at_down = false;
  };

  /// What a retry takes over from the order that it repeats.
  struct Retry {
    Time placed = 0;
    bool is_by_omission = false;
  };

  void adopt_account_when_due(Context& context);
  void adopt_holdings(Context& context, Ledger& ledger) const;
  void describe_earlier_account(Context& context);
  void retry_exits(Context& context);
  /// Empty unless the real holding shows how much of an order until filled is left.
  std::optional<Shares> left_to_trade(Context& context, const Order& order) const;
  void retry_filled_orders(Context& context);
  /// By id, the fraction of each open order that is left to the real account, if that is not all.
  std::map<std::uint64_t, std::pair<Shares, Shares>> find_real_remainders(Context& context) const;
  void read_last_bar(Context& context);
  void restate_for_session(Context& context);
  PlannedOrder describe(Context& context, const Order& order) const;
  void rehearse(Context& context, Matcher& matcher, Order order, PlannedOrder& planned) const;

  std::shared_ptr<Strategy> strategy_;
  std::vector<RealHolding> holdings_;
  Money cash_;
  std::vector<Lane> kept_;
  std::unique_ptr<UnfilledOrders> unfilled_;
  /// By lane, when the real account took the replay's place.
  std::vector<Shares> real_shares_;
  std::vector<Shares> replayed_shares_;
  bool is_same_size_ = false;
  /// By order id.
  std::map<std::uint64_t, Retry> retries_;
  std::vector<double> previous_closes_;
  bool has_adopted_ = false;
  std::uint64_t first_new_order_ = 0;
  /// The new orders that have ended already.
  std::vector<OrderHandle> ended_;
  std::vector<Outlook> outlooks_;
  std::vector<double> references_;
  OrderPlan plan_;
};

}  // namespace liushui
