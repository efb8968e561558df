#include "engine/backtest/next_session.h"
#include "engine/plan/derived_fields.h"

#include <algorithm>

namespace liushui {
namespace {

// Two accounts whose equities differ by less than this would have placed much the same orders.
constexpr double kSameSize = 0.05;

// After a week, a holding that differs is more likely a later trade than an order that missed.
bool is_recent(const Context& context, Time time) {
  constexpr int kSessions = 5;
  const TradingCalendar& calendar = context.rules().rulebook->calendar();
  const int age =
      calendar.sessions_before(day_of(context.now())) - calendar.sessions_before(day_of(time));
  return age <= kSessions;
}

double value_or_nan(const std::optional<Price>& price) { return price ? price->value() : kNaN; }

}  // namespace

Warnings doubts_about(const Account& replay, const std::set<std::string>& symbols) {
  const std::set<std::string> all(replay.symbols().begin(), replay.symbols().end());
  Warnings doubts;
  for (Warning doubt : replay.coded_warnings()) {
    if (!kind_of(doubt.code).is_doubt()) continue;
    // These two name the symbols where they were seen, but they mislead every decision.
    if (doubt.code != WarningCode::kLooksAhead && doubt.code != WarningCode::kTableUnseen) {
      const std::size_t dropped = std::erase_if(doubt.cases, [&](const WarningCase& each) {
        return all.contains(each.subject) && !symbols.contains(each.subject);
      });
      if (dropped > 0 && doubt.cases.empty()) continue;
      doubt.count -= dropped;
    }
    doubts.add(doubt);
  }
  return doubts;
}

NextSession::NextSession(std::shared_ptr<Strategy> strategy, std::vector<RealHolding> holdings,
                         double cash, std::vector<Lane> kept)
    : strategy_(std::move(strategy)),
      holdings_(std::move(holdings)),
      cash_(Money::of(cash)),
      kept_(std::move(kept)) {}

void NextSession::on_start(Context& context) {
  has_adopted_ = false;
  ended_.clear();
  retries_.clear();
  previous_closes_.clear();
  plan_ = {};
  real_shares_.assign(context.lanes(), 0);
  std::vector<Lane> held;
  for (const RealHolding& holding : holdings_) {
    real_shares_.at(holding.lane) = holding.shares;
    held.push_back(holding.lane);
  }
  unfilled_ = std::make_unique<UnfilledOrders>(context.market_, context.ledger(), context.orders(),
                                               std::move(held));
  context.unfilled_orders_ = unfilled_.get();
  strategy_->on_start(context);
}

void NextSession::on_bar(Context& context) {
  if (context.stream().next_row() + 1 == context.stream().end_row()) {
    const std::span<const double> closes = context.values("close");
    previous_closes_.assign(closes.begin(), closes.end());
  }
  unfilled_->note_bar();
  adopt_account_when_due(context);
  if (has_adopted_) {
    describe_earlier_account(context);
    retry_exits(context);
  }
  strategy_->on_bar(context);
}

void NextSession::on_order(Context& context, const OrderHandle& order) {
  unfilled_->note_update(order);
  adopt_account_when_due(context);
  if (has_adopted_ && order->id >= first_new_order_ && !order->is_open()) ended_.push_back(order);
  if (strategy_->watches_orders()) strategy_->on_order(context, order);
}

void NextSession::adopt_account_when_due(Context& context) {
  if (has_adopted_ || context.stream().next_row() < context.stream().end_row()) return;
  has_adopted_ = true;
  Ledger& ledger = context.ledger();
  const std::vector<Shares>& real = real_shares_;
  const double replayed_equity = context.account().equity();
  replayed_shares_.resize(real.size());
  bool is_same = cash_ == ledger.cash();
  for (Lane lane = 0; lane < real.size(); ++lane) {
    const Shares replayed = replayed_shares_[lane] = ledger.holding(lane).shares;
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
  first_new_order_ = orders.placed();
  for (const OrderHandle& order : orders.open_orders()) {
    if (order->is_exit && real[order->lane] == 0) orders.cancel(order);
  }
  plan_.last_bar = context.now();
  plan_.equity = context.account().equity();
  is_same_size_ = std::abs(plan_.equity - replayed_equity) <= kSameSize * replayed_equity;
  plan_.missing = find_missing_bars(context.stream().panel(), context.market_, ledger,
                                    context.rules().rulebook->calendar(), previous_closes_);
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

void NextSession::describe_earlier_account(Context& context) {
  const std::optional<Time> bar = unfilled_->target_bar();
  if (!bar) return;
  EarlierAccount earlier{.bar = *bar, .cash = cash_.value()};
  for (const RealHolding& holding : holdings_) {
    const Lane lane = holding.lane;
    const bool is_bought_since = replayed_shares_[lane] > 0 && !unfilled_->was_held(lane);
    if (is_bought_since || !unfilled_->had_price(lane)) {
      earlier.cash += static_cast<double>(holding.shares) * context.market_.last_prices()[lane];
    } else {
      earlier.holdings.push_back(holding);
    }
  }
  plan_.at_last_target = std::move(earlier);
}

// The strategy decides after this, so a new target replaces these as it would in the backtest.
void NextSession::retry_exits(Context& context) {
  for (const UnfilledOrders::Exit& exit : unfilled_->exits()) {
    const Lane lane = exit.lane;
    const bool is_unsold = replayed_shares_[lane] == 0 && context.account().holds(lane);
    if (!is_unsold || context.orders().exiting().contains(lane)) continue;
    if (std::ranges::count(kept_, lane) > 0) continue;
    const bool is_same_holding = is_same_size_ && real_shares_[lane] == exit.sold;
    if (exit.may_be_outdated && !is_same_holding && !is_recent(context, exit.renewed)) continue;
    retries_[context.portfolio().exit(lane)->id] = {exit.since, exit.is_by_omission};
  }
}

std::optional<Shares> NextSession::left_to_trade(Context& context, const Order& order) const {
  const std::optional<Shares> left = UnfilledOrders::left_to_trade(
      order, replayed_shares_[order.lane], real_shares_[order.lane], is_same_size_);
  if (!left || *left == order.remaining() || !order.buys()) return left;
  return context.lot(order.lane).round_down(*left);
}

void NextSession::retry_filled_orders(Context& context) {
  for (const UnfilledOrders::Filled& each : unfilled_->filled()) {
    if (!is_same_size_ && !is_recent(context, each.time)) continue;
    const OrderHandle& filled = each.order;
    // The strategy was told that it had filled, and may have made up for it already.
    const auto replaces = [&](const OrderHandle& order) {
      return order->id >= first_new_order_ && order->lane == filled->lane &&
             order->side == filled->side;
    };
    if (std::ranges::any_of(context.orders().open_orders(filled->lane), replaces) ||
        std::ranges::any_of(ended_, replaces)) {
      continue;
    }
    Order again;
    again.lane = filled->lane;
    again.side = filled->side;
    again.shares = left_to_trade(context, *filled).value_or(0);
    again.limit = filled->limit;
    again.is_priced = filled->is_priced;
    again.until_filled = true;
    if (again.shares > 0) retries_[context.orders().submit(again)->id] = {filled->placed};
  }
}

std::map<std::uint64_t, std::pair<Shares, Shares>> NextSession::find_real_remainders(
    Context& context) const {
  std::map<std::uint64_t, std::pair<Shares, Shares>> remainders;
  context.orders().with_open_orders().for_each([&](Lane lane) {
    std::vector<OrderHandle> open = context.orders().open_orders(lane);
    std::erase_if(open, [&](const OrderHandle& order) { return order->id >= first_new_order_; });
    // Among several, the holding does not show which has filled.
    if (open.size() != 1 || open.front()->is_exit) return;
    const Order& order = *open.front();
    const std::optional<Shares> left = left_to_trade(context, order);
    if (left && *left != order.remaining()) remainders[order.id] = {*left, order.remaining()};
  });
  return remainders;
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
                       .is_exit = order.is_exit,
                       .limit = value_or_nan(order.limit),
                       .stop = value_or_nan(order.stop),
                       .reference_price = reference};
  if (const auto retry = retries_.find(order.id); retry != retries_.end()) {
    planned.placed = retry->second.placed;
    planned.is_new = false;
    planned.is_retry = true;
    planned.is_by_omission = retry->second.is_by_omission;
  }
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
  const TradingCalendar& calendar = context.rules().rulebook->calendar();
  plan_.session = calendar.next_session(day_of(plan_.last_bar));
  if (!calendar.knows(plan_.session)) {
    fail("The trading calendar does not reach ", format_day(plan_.session),
         ", so the session after ", format_day(day_of(plan_.last_bar)),
         " is not known, nor whether a week or a month has ended. Upgrade liushui, run `liushui "
         "update`, or add all of that year's holidays to the 'closures' rule table.");
  }
  retry_filled_orders(context);
  read_last_bar(context);
  context.open_session(*this, plan_.session);
  context.doubts_.carry_on([&](Lane lane) {
    return context.account().holds(lane) || context.orders().with_open_orders().contains(lane);
  });
  const auto remainders = find_real_remainders(context);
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
  for (const OrderHandle& open : context.orders().open_orders()) {
    Order order = *open;
    if (const auto found = remainders.find(order.id); found != remainders.end()) {
      // It is a fraction because an ex-date on the next session may have restated the order.
      const auto [left, whole] = found->second;
      order.shares = order.filled + scale_down(order.remaining(), left, whole);
      if (order.remaining() == 0) continue;
    }
    rehearse(context, matcher, order, plan_.orders.emplace_back(describe(context, order)));
  }
  list_ended(false);
}

}  // namespace liushui
