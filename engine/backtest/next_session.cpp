#include "engine/backtest/next_session.h"
#include "engine/plan/derived_fields.h"

#include <algorithm>

namespace liushui {
namespace {

std::size_t count_traded(Context& context) {
  return static_cast<std::size_t>(std::ranges::count_if(
      context.values("close"), [](double close) { return !std::isnan(close); }));
}

double value_or_nan(const std::optional<Price>& price) { return price ? price->value() : kNaN; }

}  // namespace

NextSession::NextSession(std::shared_ptr<Strategy> strategy, std::vector<RealHolding> holdings,
                         double cash)
    : strategy_(std::move(strategy)), holdings_(std::move(holdings)), cash_(Money::of(cash)) {}

void NextSession::on_start(Context& context) {
  has_adopted_ = false;
  ended_.clear();
  plan_ = {};
  strategy_->on_start(context);
}

void NextSession::on_bar(Context& context) {
  if (context.stream().next_row() + 1 == context.stream().end_row())
    plan_.traded_before = count_traded(context);
  adopt_account_when_due(context);
  strategy_->on_bar(context);
}

void NextSession::on_order(Context& context, const OrderHandle& order) {
  adopt_account_when_due(context);
  if (has_adopted_ && order->id >= first_new_order_ && !order->is_open()) ended_.push_back(order);
  if (strategy_->watches_orders()) strategy_->on_order(context, order);
}

void NextSession::adopt_account_when_due(Context& context) {
  if (has_adopted_ || context.stream().next_row() < context.stream().end_row()) return;
  has_adopted_ = true;
  Ledger& ledger = context.ledger();
  std::vector<Shares> real(context.lanes());
  for (const RealHolding& holding : holdings_) real.at(holding.lane) = holding.shares;
  bool is_same = cash_ == ledger.cash();
  for (Lane lane = 0; lane < real.size(); ++lane) {
    const Shares replayed = ledger.holding(lane).shares;
    if (replayed > 0) plan_.replayed.emplace_back(lane, replayed);
    is_same = is_same && replayed == real[lane];
  }
  if (!is_same) context.registrar_.prorate_payments(real);
  ledger.adopt_cash(cash_, context.registrar_.receivable());
  for (const auto& [lane, shares] : plan_.replayed) {
    if (real[lane] == 0) ledger.adopt_shares(lane, 0, context.now());
  }
  adopt_holdings(context, ledger);

  OrderBook& orders = context.orders();
  orders.collect_updates();
  first_new_order_ = orders.placed();
  for (const OrderHandle& order : orders.open_orders()) {
    if (order->is_exit && real[order->lane] == 0) orders.cancel(order);
  }
  plan_.last_bar = context.now();
  plan_.equity = context.account().equity();
  plan_.traded = count_traded(context);
}

void NextSession::adopt_holdings(Context& context, Ledger& ledger) const {
  for (const RealHolding& holding : holdings_) {
    const double price = context.market_.last_prices()[holding.lane];
    if (!(price > 0)) {
      fail(context.market_.symbol(holding.lane), " is held, but has no price up to ",
           format_time(context.now()), ". Update its bars, or leave it out of the holdings.");
    }
    const Holding& replayed = ledger.holding(holding.lane);
    const double known = replayed.shares > 0 ? replayed.average_price : price;
    ledger.adopt_shares(holding.lane, holding.shares, context.now());
    ledger.set_average_price(holding.lane, holding.average_price.value_or(known));
  }
}

void NextSession::read_last_bar(Context& context) {
  Market& market = context.market_;
  outlooks_.assign(context.lanes(), {});
  const bool has_st = context.stream().panel().has_field("is_st");
  if (has_st) {
    // From the start, since a suspended symbol's last bar may lie far back.
    context.stream().replay(
        {std::string(kStMark)}, 0,
        [&](Time /*time*/, const double* is_st, std::span<const ExDate> /*dates*/) {
          for (Lane lane = 0; lane < outlooks_.size(); ++lane) {
            if (!std::isnan(is_st[lane])) outlooks_[lane].is_st = is_st[lane] != 0;
          }
        });
  }
  context.orders().with_open_orders().for_each([&](Lane lane) {
    if (!market.traded(lane)) return;
    const Limits limits = market.limits(lane);
    const Price close = Price::of(market.last_prices()[lane]);
    Outlook& outlook = outlooks_[lane];
    outlook.closed_at_up = limits.at_up(close);
    outlook.closed_at_down = limits.at_down(close);
    const SecurityRules& rules = market.rules(lane);
    const std::optional<BandRule> narrow_rule = rules.band_rule(market.today(), true);
    if (has_st || !narrow_rule || !(market.opening_reference(lane) > 0)) return;
    const PriceBand band =
        price_band(Price::of(market.opening_reference(lane)), rules.tick, *narrow_rule);
    outlook.is_st = limits.up == band.up && limits.down == band.down &&
                    rules.limit.st_percent != rules.limit.percent;
  });
}

void NextSession::restate_for_session(Context& context) {
  Market& market = context.market_;
  references_.assign(market.last_prices().begin(), market.last_prices().end());
  context.registrar_.book_due();
  if (!market.dataset().restates()) return;
  for (Lane lane = 0; lane < references_.size(); ++lane) {
    for (const CorporateAction& action : market.dataset().symbols[lane].actions) {
      const bool is_due = action.ex_date > market.last_bar_day() && action.ex_date <= plan_.session;
      if (!is_due || !(references_[lane] > 0)) continue;
      const Price after = action.ex_price(Price::of(references_[lane]), market.rules(lane).tick);
      context.orders().restate_prices({0, lane, references_[lane], after.value()});
      references_[lane] = after.value();
    }
  }
}

PlannedOrder NextSession::describe(Context& context, const Order& order) const {
  const double reference = references_[order.lane];
  PlannedOrder planned{.lane = order.lane,
                       .side = order.side,
                       .shares = order.is_open() ? order.remaining() : order.shares,
                       .placed = order.placed,
                       .is_new = order.id >= first_new_order_,
                       .limit = value_or_nan(order.limit),
                       .stop = value_or_nan(order.stop),
                       .reference_price = reference};
  const SecurityRules& rules = context.market_.rules(order.lane);
  const std::optional<BandRule> rule = rules.band_rule(plan_.session, outlooks_[order.lane].is_st);
  if (rule && reference > 0 && !context.is_barred(order.lane)) {
    const PriceBand band = price_band(Price::of(reference), rules.tick, *rule);
    planned.down_limit = band.down.value();
    planned.up_limit = band.up.value();
  }
  return planned;
}

void NextSession::rehearse(Context& context, Matcher& matcher, Order order,
                           PlannedOrder& planned) const {
  const Shares held = context.account().ledger().holding(order.lane).shares;
  if (order.is_exit && held > 0) order.shares = order.filled + (planned.shares = held);
  if (!order.stop && (planned.limit > planned.up_limit || planned.limit < planned.down_limit)) {
    planned.reason = Reason::kPrice;
    return;
  }
  const Shares filled_before = order.filled;
  planned.reason = matcher.rehearse(order, planned.reference_price);
  planned.feasible = order.filled - filled_before;
  const Outlook& outlook = outlooks_[order.lane];
  if (planned.reason != Reason::kNone) return;
  if (order.buys() && outlook.closed_at_up) planned.reason = Reason::kLimitUp;
  if (!order.buys() && outlook.closed_at_down) planned.reason = Reason::kLimitDown;
}

void NextSession::after_last_bar(Context& context) {
  read_last_bar(context);
  const TradingCalendar& calendar = context.rules().rulebook->calendar();
  plan_.session = calendar.next_session(day_of(plan_.last_bar));
  plan_.is_session_known = calendar.knows(plan_.session);
  context.open_session(*this, plan_.session);
  restate_for_session(context);
  for (const OrderHandle& order : context.orders().take_updates()) {
    if (!order->is_open()) ended_.push_back(order);
  }

  std::ranges::sort(ended_, {}, [](const OrderHandle& order) { return order->id; });
  const auto list_ended = [&](bool late) {
    for (const OrderHandle& order : ended_) {
      if (order->status == OrderStatus::kCancelled || (order->filled > 0) != late) continue;
      PlannedOrder& planned = plan_.orders.emplace_back(describe(context, *order));
      planned.is_late = late;
      planned.feasible = order->filled;
      planned.reason = order->reason;
    }
  };
  list_ended(true);
  // The next session's volume is not known.
  Rules rules = context.rules();
  rules.volume_limit.reset();
  MemoryBudget unlimited;
  Matcher matcher(context.market_, context.ledger(), rules, unlimited);
  for (const OrderHandle& order : context.orders().open_orders())
    rehearse(context, matcher, *order, plan_.orders.emplace_back(describe(context, *order)));
  list_ended(false);
}

}  // namespace liushui
