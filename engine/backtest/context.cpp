#include "engine/backtest/context.h"

#include <algorithm>

#include "engine/backtest/unfilled_orders.h"
#include "engine/market/code_changes.h"

namespace liushui {

Context::Context(Stream& stream, std::shared_ptr<Account> account, const Rules& rules)
    : stream_(stream),
      account_(std::move(account)),
      rules_(rules),
      market_(stream, rules, account_->prices_, account_->warnings_, *account_->budget_),
      orders_(market_, account_->ledger_, account_->journal_, rules, *account_->budget_),
      portfolio_(market_, account_->ledger_, orders_, *account_->budget_),
      registrar_(market_, account_->ledger_, orders_, rules, *account_->budget_),
      doubts_(stream, account_->warnings_, *account_->budget_) {}

Lane Context::lane_of(std::string_view symbol) const {
  const std::vector<std::string>& symbols = account_->symbols();
  const std::string canonical = canonical_symbol(symbol);
  auto found = std::ranges::find(symbols, canonical);
  if (found == symbols.end()) {
    found = std::ranges::find(symbols, current_symbol(canonical), current_symbol);
  }
  if (found == symbols.end()) fail("Unknown symbol '", symbol, "': it is not in this run's data.");
  return static_cast<Lane>(found - symbols.begin());
}

bool Context::differs_from_today(Span span, Day session, std::optional<Time> bar) {
  // No holiday is longer. A longer gap is a suspension, which nobody could have known.
  constexpr Day kLongestHoliday = 20;
  if (span == Span::kSession) return true;
  if (!rules_.rulebook->calendar().knows(session)) {
    if (bar && std::abs(day_of(*bar) - market_.today()) <= kLongestHoliday) {
      session = day_of(*bar);
    } else {
      warn(WarningCode::kCalendarUnknown);
    }
  }
  const auto number = span == Span::kWeek ? week_number : month_number;
  return number(session) != number(market_.today());
}

Time Context::previous_bar() const {
  const std::size_t rows_before = stream_.next_row() - (market_.is_open() ? 1 : 0);
  return rows_before == 0 ? kEarliest : stream_.panel().calendar()[rows_before - 1];
}

bool Context::is_first(Span span) {
  const Time bar = previous_bar();
  return bar < midnight(market_.today()) &&
         differs_from_today(span, rules_.rulebook->calendar().previous_session(market_.today()),
                            bar == kEarliest ? std::nullopt : std::optional(bar));
}

bool Context::is_last(Span span) {
  asks_for_last_bars_ = true;
  const Time close = midnight(market_.today()) + kMarketClose;
  const bool closes = market_.dataset().is_daily() || (now() >= close && previous_bar() < close);
  if (!closes) return false;
  const std::span<const Time> bars = stream_.panel().calendar();
  const auto next = std::ranges::lower_bound(bars, midnight(market_.today() + 1));
  return differs_from_today(span, rules_.rulebook->calendar().next_session(market_.today()),
                            next == bars.end() ? std::nullopt : std::optional(*next));
}

void Context::check_can_order(Lane lane) const {
  if (has_ended_) fail("The run has ended, so no order can be placed.");
  if (lane >= lanes()) fail("Unknown symbol: there is no lane ", lane, " among ", lanes(), ".");
}

// A price off the tick goes to the side that is no easier to fill.
Price Context::order_price(Lane lane, const char* name, double price, bool round_down) {
  if (!(price >= 1e-9 && price < 1e9)) {
    fail("The ", name, " price for ", market_.symbol(lane), " is ", price,
         ", but must be a positive number.");
  }
  const Price exact = Price::of(price);
  if (!rules_.price_limits || market_.dataset().prices != Prices::kRaw) return exact;
  const std::int64_t tick = market_.rules(lane).tick.units;
  return {std::max(tick, (exact.units + (round_down ? 0 : tick - 1)) / tick * tick)};
}

OrderHandle Context::order(Lane lane, Shares shares, const OrderTerms& terms) {
  check_can_order(lane);
  Order order;
  order.lane = lane;
  order.side = shares < 0 ? Side::kSell : Side::kBuy;
  order.shares = narrow(shares < 0 ? -Int128{shares} : Int128{shares});
  order.until_filled = terms.until_filled;
  order.is_priced = terms.limit || terms.stop;
  if (terms.limit) order.limit = order_price(lane, "limit", *terms.limit, order.buys());
  if (terms.stop) order.stop = order_price(lane, "stop", *terms.stop, !order.buys());
  return shares == 0 ? orders_.settle(order, Reason::kLot) : orders_.submit(order);
}

void Context::target(std::span<const TargetWeight> weights, std::span<const Lane> keep) {
  check_can_order(0);
  for (const TargetWeight& weight : weights) check_can_order(weight.lane);
  for (const Lane lane : keep) check_can_order(lane);
  if (unfilled_orders_ != nullptr) unfilled_orders_->note_target(weights, keep);
  portfolio_.target(weights, keep);
}

OrderHandle Context::order_target(Lane lane, double weight) {
  check_can_order(lane);
  if (unfilled_orders_ != nullptr) unfilled_orders_->note_target_of(lane, weight);
  return portfolio_.target_one({lane, weight});
}

bool Context::trade_now(Lane lane, Side side, double price, Shares shares) {
  check_can_order(lane);
  if (!market_.is_open()) {
    fail(
        "broker.buy and broker.sell fill on the current bar, and the session has not opened. "
        "Call them in on_bar, or use order or target.");
  }
  Order order;
  order.lane = lane;
  order.side = side;
  order.shares = shares;
  return orders_.fill_now(order, price);
}

}  // namespace liushui
