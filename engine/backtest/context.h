#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/backtest/account.h"
#include "engine/backtest/doubt_watch.h"
#include "engine/trading/portfolio.h"
#include "engine/trading/registrar.h"

namespace liushui {

class Strategy;
class UnfilledOrders;

enum class Span : std::uint8_t { kSession, kWeek, kMonth };

/// A run in progress, as a strategy sees it. Valid until the run ends.
class Context {
 public:
  using Series = Stream::Series;

  Context(Stream& stream, std::shared_ptr<Account> account, const Rules& rules);

  struct Seat {
    Context* context;
    Strategy* strategy;
  };
  /// The one bar loop. Each seat has its own account, and all see the same stream.
  static void play(Stream& stream, std::span<const Seat> seats, const Checkpoint& checkpoint);

  /// The bar's timestamp; before a session opens, its midnight.
  Time now() const { return market_.now(); }
  std::size_t lanes() const { return stream_.lanes(); }
  /// Throws for a symbol that is not in the data. Takes any vendor's spelling.
  Lane lane_of(std::string_view symbol) const;
  /// Whether the symbol is of a kind that cannot be traded, such as an index.
  bool is_barred(Lane lane) const { return market_.is_barred(lane); }
  /// Whether the symbol has a bar now. The session must be open.
  bool traded(Lane lane) const { return market_.traded(lane); }
  /// By the trading calendar. Only for days that it does not know do the bars stand in.
  bool is_first(Span span);
  bool is_last(Span span);

  Stream& stream() { return stream_; }
  const Rules& rules() const { return rules_; }
  LotRule lot(Lane lane) { return market_.lot(lane); }
  /// Gives names these definitions from now on, for one of several strategies that share a run.
  void set_scope(std::shared_ptr<const Indicators> scope) { scope_ = std::move(scope); }
  /// Ends one such strategy's part, while the run goes on.
  void dismiss(Strategy& strategy);
  bool knows(const std::string& name) const {
    return (scope_ && scope_->contains(name)) || stream_.catalog().knows(name);
  }
  Series find(const Query& query) { return stream_.find(in_scope(query)); }
  /// The same, but it refuses text.
  Series find_numbers(const Query& query) { return stream_.find_numbers(in_scope(query)); }
  /// One value for each lane, NaN where the bar is absent. Valid during this call of the strategy.
  std::span<const double> values(Series series) {
    doubts_.read(series);
    return {stream_.values(series), lanes()};
  }
  std::span<const double> values(const std::string& name) { return values(find({name})); }
  /// Up to `rows` rows that end now, date-major, in today's yuan.
  std::vector<double> history(Series series, std::size_t rows) {
    doubts_.read(series, std::clamp<std::size_t>(rows, 1, stream_.end_row()));
    return stream_.history(series, rows);
  }

  const Account& account() const { return *account_; }
  const std::shared_ptr<Account>& shared_account() const { return account_; }
  void warn(WarningCode code) { account_->warnings_.add(code); }
  /// Counts a case of it, on this bar.
  void warn_now(WarningCode code) { account_->warnings_.add(code, {}, now()); }

  /// Negative `shares` sell.
  OrderHandle order(Lane lane, Shares shares, const OrderTerms& terms = {});
  void cancel(const OrderHandle& order) { orders_.cancel(order); }

  void target(std::span<const TargetWeight> weights, std::span<const Lane> keep = {});
  /// Null if no order is needed.
  OrderHandle order_target(Lane lane, double weight);
  /// Fills wholly on this bar at `price`, or is refused.
  bool trade_now(Lane lane, Side side, double price, Shares shares);

  /// For orders by amount, and exits.
  Portfolio& portfolio() { return portfolio_; }
  OrderBook& orders() { return orders_; }
  /// Null unless the run is for an order list.
  UnfilledOrders* unfilled_orders() const { return unfilled_orders_; }

 private:
  friend class NextSession;

  Ledger& ledger() { return account_->ledger_; }
  Query in_scope(Query query) const {
    if (scope_) query.scope = scope_;
    return query;
  }
  void start(Strategy& strategy);
  void open_session(Strategy& strategy, Day day);
  void play_bar(Strategy& strategy, Time time, bool ends_session);
  void notify(Strategy& strategy);
  void finish(Strategy& strategy);
  void spill_on_second_thread();
  void warn_about_run();
  void check_can_order(Lane lane) const;
  Price order_price(Lane lane, const char* name, double price, bool round_down);
  Time previous_bar() const;
  /// `bar` is the nearest on that side of today, which stands in for an unknown `session`.
  bool differs_from_today(Span span, Day session, std::optional<Time> bar);

  Stream& stream_;
  std::shared_ptr<Account> account_;
  const Rules& rules_;
  Market market_;
  OrderBook orders_;
  Portfolio portfolio_;
  Registrar registrar_;
  DoubtWatch doubts_;
  UnfilledOrders* unfilled_orders_ = nullptr;
  std::shared_ptr<const Indicators> scope_;
  bool asks_for_last_bars_ = false;
  bool has_ended_ = false;
};

}  // namespace liushui
