#include "engine/trading/matcher.h"

#include <algorithm>

namespace liushui {
namespace {

/// Whether `price` is as good as `bound` or better, for the order's side.
bool within(const Order& order, Price price, Price bound) {
  return order.buys() ? price <= bound : price >= bound;
}

bool is_price(double price) { return price >= 1e-9 && std::isfinite(price); }

}  // namespace

Matcher::Matcher(Market& market, Ledger& ledger, const Rules& rules, MemoryBudget& budget)
    : market_(market),
      ledger_(ledger),
      rules_(rules),
      fees_(rules),
      volume_limit_(Rate::of(rules.volume_limit.value_or(0))),
      volume_used_(market.lanes(), &budget) {
  for (std::size_t asset = 0; asset < kAssets; ++asset) {
    const Slippage slippage = rules.slippage_of(static_cast<Asset>(asset));
    (slippage.is_in_ticks ? slips_[asset].ticks : slips_[asset].of_price) = Rate::of(slippage.size);
  }
}

void Matcher::prefetch_lane(Lane lane) const {
  market_.prefetch_lane(lane);
  prefetch(&volume_used_[lane]);
  ledger_.prefetch_lane(lane);
}

Reason Matcher::check_order(const Order& order) {
  if (!market_.is_tradable(order.lane)) return Reason::kNotTradable;
  const Shares held = ledger_.holding(order.lane).shares;
  if (!order.buys() && held == 0) return Reason::kPosition;
  return order.has_legal_size(market_.lot(order.lane), held) ? Reason::kNone : Reason::kLot;
}

Reason Matcher::match(Order& order) {
  const Lane lane = order.lane;
  if (order.is_exit && ledger_.holding(lane).shares > 0)
    order.shares = order.filled + ledger_.holding(lane).shares;
  if (const Reason illegal = check_order(order); illegal != Reason::kNone) return illegal;
  if (!market_.traded(lane)) {
    market_.miss(lane);
    return Reason::kSuspended;
  }
  const double base = market_price(order);
  if (!is_price(base) || !is_price(market_.field(Market::kClose, lane))) return Reason::kPrice;
  const Price quoted = Price::of(base);
  const double reach = (slipped(lane, quoted, true) - quoted).value();
  const bool is_clear =
      !order.is_priced && market_.is_far_from_limits(lane, base - reach, base + reach);
  const Limits limits = is_clear ? Limits{} : market_.limits(lane);
  if (!order.is_priced) return execute(order, quoted, limits, false);
  const std::optional<Price> price = priced_order_price(order, quoted);
  if (!order.stop && order.limit && limits.excludes(*order.limit)) return Reason::kPrice;
  return price ? execute(order, *price, limits, false) : Reason::kNone;
}

bool Matcher::is_latest(Lane lane, double price) const {
  const double latest = market_.last_prices()[lane];
  return is_price(latest) && Price::of(price) == Price::of(latest);
}

Reason Matcher::match_now(Order& order, double price) {
  const Lane lane = order.lane;
  const bool could_fill = is_price(price) && (market_.traded(lane) || rules_.like_qka);
  const bool is_named = could_fill && !is_latest(lane, price);
  if (is_named && !rules_.named_prices) {
    fail("broker.", order.buys() ? "buy" : "sell", " names ", price, " for ", market_.symbol(lane),
         ", whose latest price is ", market_.last_prices()[lane],
         ". The strategy has seen the whole bar, so any other price looks ahead. Pass the close, "
         "or use order() to trade on the next bar. Rules(named_prices=True) allows it.");
  }
  if (const Reason illegal = check_order(order); illegal != Reason::kNone) return illegal;
  if (!order.buys() && order.shares > ledger_.holding(lane).shares) return Reason::kPosition;
  if (!rules_.like_qka && !market_.traded(lane)) {
    market_.miss(lane);
    return Reason::kSuspended;
  }
  if (!is_price(price)) return Reason::kPrice;
  const Price named = Price::of(price);
  const double close = market_.field(Market::kClose, lane);
  if (is_named && !rules_.like_qka &&
      !(named >= Price::of(std::min(close, market_.field(Market::kLow, lane))) &&
        named <= Price::of(std::max(close, market_.field(Market::kHigh, lane))))) {
    return Reason::kPrice;
  }
  const Reason reason =
      execute(order, named, market_.traded(lane) ? market_.limits(lane) : Limits{}, true);
  if (is_named && reason == Reason::kNone) market_.warn(WarningCode::kNamedPrice, lane);
  return reason;
}

Reason Matcher::rehearse(Order& order, double reference) {
  if (const Reason illegal = check_order(order); illegal != Reason::kNone) return illegal;
  const Shares held = ledger_.holding(order.lane).shares;
  const bool is_exchange_size =
      order.is_exit ||
      market_.rules(order.lane).lot.allows_selling(order.remaining(), order.buys() ? 0 : held);
  if (!rules_.lots && !is_exchange_size) return Reason::kLot;
  if (!market_.traded(order.lane)) return Reason::kSuspended;
  if (!is_price(reference)) return Reason::kPrice;
  const Price last = Price::of(reference);
  if (order.buys())
    return execute(order, order.limit.value_or(std::max(last, order.stop.value_or(last))), {},
                   false);
  if (!order.stop && (!order.limit || *order.limit <= last)) return execute(order, last, {}, false);
  Fill fill;
  fill.side = order.side;
  fill.price = last;
  const Reason reason = size_sell(order, fill);
  order.filled += fill.shares;
  return reason;
}

double Matcher::market_price(const Order& order) {
  const auto field = [&](Market::Field which) { return market_.field(which, order.lane); };
  if (order.is_priced || rules_.fill == FillTiming::kNextOpen) return field(Market::kOpen);
  if (rules_.fill != FillTiming::kNextVwap) return field(Market::kClose);
  const double average = field(Market::kAmount) / field(Market::kVolume);
  if (!is_price(average)) return average;
  // Vendors round amount and volume, so their quotient can lie just outside the bar.
  const double inside = std::min(std::max(average, field(Market::kLow)), field(Market::kHigh));
  if (std::abs(inside - average) > 0.01 * inside) {
    market_.warn(WarningCode::kVwapOutsideBar, order.lane);
    market_.rely_on_units(order.lane);
  }
  return inside;
}

std::optional<Price> Matcher::priced_order_price(Order& order, Price open) {
  if (!order.stop && !order.limit) return open;
  const Price close = Price::of(market_.field(Market::kClose, order.lane));
  const Price low =
      Price::of(std::min(std::min(open, close).value(), market_.field(Market::kLow, order.lane)));
  const Price high =
      Price::of(std::max(std::max(open, close).value(), market_.field(Market::kHigh, order.lane)));
  Price first = open;
  Price best = order.buys() ? low : high;
  if (order.stop) {
    const Price stop = *order.stop;
    if (!within(order, stop, order.buys() ? high : low)) return std::nullopt;
    order.stop.reset();
    if (!within(order, stop, open)) {
      first = stop;
      best = close;  // the only price known to come after the trigger
    }
  }
  if (!order.limit || within(order, first, *order.limit)) return first;
  const bool traded_through = best != *order.limit && within(order, best, *order.limit);
  return traded_through ? order.limit : std::nullopt;
}

Reason Matcher::check_limits(const Order& order, Price price, const Limits& limits) {
  const auto blocks = [&](Price at) {
    return order.buys() ? limits.at_up(at) : limits.at_down(at);
  };
  if (!blocks(price) || rules_.limit_fill == LimitFill::kTraded) return Reason::kNone;
  if (rules_.limit_fill == LimitFill::kOpened) {
    const double farthest = market_.field(order.buys() ? Market::kLow : Market::kHigh, order.lane);
    if (is_price(farthest) && !blocks(Price::of(farthest))) return Reason::kNone;
  }
  return order.buys() ? Reason::kLimitUp : Reason::kLimitDown;
}

// Amount and volume are never adjusted, so their quotient shows what a share really cost.
Price Matcher::tick_near(Lane lane, Price price) {
  const Price tick = market_.rules(lane).tick;
  if (market_.dataset().prices == Prices::kRaw) return tick;
  const double amount = market_.field(Market::kAmount, lane);
  const double raw = amount > 0 ? amount / market_.field(Market::kVolume, lane) : 0;
  return is_price(raw) && raw >= tick.value() ? Price::of(tick.value() * price.value() / raw)
                                              : tick;
}

Price Matcher::slipped(Lane lane, Price price, bool upward) {
  const Slip& slip = slips_[static_cast<std::size_t>(market_.rules(lane).asset)];
  if (slip.ticks == Rate{}) return price * (upward ? kOne + slip.of_price : kOne - slip.of_price);
  const Price distance = tick_near(lane, price) * slip.ticks;
  return upward ? price + distance : price - distance;
}

Price Matcher::after_slippage(const Order& order, Price price, const Limits& limits) {
  Price worse = slipped(order.lane, price, order.buys());
  for (const std::optional<Price>& bound : {limits.farthest_price(order.buys()), order.limit}) {
    if (bound && !within(order, worse, *bound)) worse = *bound;
  }
  // A vendor's limit can lie inside the bar, and slippage never improves a price.
  return within(order, price, worse) ? std::max(worse, Price{1}) : price;
}

Shares Matcher::volume_left(Lane lane) {
  constexpr double kAnyVolume = 1e18;
  if (!rules_.volume_limit) return std::numeric_limits<Shares>::max();
  const double volume = market_.volume(lane);
  const auto whole = static_cast<Shares>(volume > 0 ? std::min(volume, kAnyVolume) : 0);
  const VolumeUsed& used = volume_used_[lane];
  return scale_down(whole, volume_limit_.units, Rate::kScale) -
         (used.bar == market_.now() ? used.shares : 0);
}

void Matcher::resize(Fill& fill, const Order& order, Shares shares) {
  fill.shares = shares;
  fees_.charge(fill, order, market_.rules(order.lane));
}

Reason Matcher::size_buy(const Order& order, Fill& fill) {
  const LotRule lot = market_.lot(order.lane);
  Size size{order.remaining()};
  if (const Shares left = volume_left(order.lane); left < size.shares)
    size = {lot.round_down(left), Reason::kVolume};
  if (size.shares == 0) return size.reason;
  // Larger sizes are not even priced, since their amounts could overflow.
  const Shares too_many = shares_for(std::max(ledger_.cash(), Money{}) + kFen, fill.price) + 1;
  const auto affordable = [&](Shares shares) {
    if (shares >= too_many) return false;
    resize(fill, order, shares);
    return ledger_.cash() + fill.cash_change() >= Money{};
  };
  if (affordable(size.shares)) return size.reason;
  Shares can = 0;
  for (Shares cannot = std::min(size.shares, too_many); cannot - can > 1 && cannot > lot.minimum;) {
    const Shares middle = can + ((cannot - can) / 2);
    (affordable(middle) ? can : cannot) = middle;
  }
  resize(fill, order, lot.round_down(can));
  return Reason::kCash;
}

Reason Matcher::size_sell(const Order& order, Fill& fill) {
  const Holding& holding = ledger_.holding(order.lane);
  const LotRule lot = market_.lot(order.lane);
  Size size{order.remaining()};
  if (holding.shares < size.shares) size = {holding.shares, Reason::kPosition};
  if (holding.sellable() < size.shares) {
    const bool legal = lot.allows_selling(holding.sellable(), holding.shares);
    size = {legal ? holding.sellable() : lot.round_down(holding.sellable()), Reason::kTPlusOne};
  }
  if (const Shares left = volume_left(order.lane); left < size.shares)
    size = {lot.round_down(left), Reason::kVolume};
  resize(fill, order, size.shares);
  if (size.shares == 0 || rules_.like_qka) return size.reason;
  // A tiny sale can cost more in fees and tax than it brings in.
  if (ledger_.cash() + fill.cash_change() >= holding.lots.tax_on(size.shares, market_.today()))
    return size.reason;
  fill.shares = 0;
  return Reason::kCash;
}

Reason Matcher::execute(Order& order, Price quoted, const Limits& limits, bool wholly) {
  if (const Reason locked = check_limits(order, quoted, limits); locked != Reason::kNone)
    return locked;
  Fill fill;
  fill.time = market_.now();
  fill.lane = order.lane;
  fill.side = order.side;
  fill.quoted = quoted;
  fill.price = after_slippage(order, quoted, limits);
  const Reason reason = order.buys() ? size_buy(order, fill) : size_sell(order, fill);
  if (reason == Reason::kVolume) market_.rely_on_units(order.lane);
  if (fill.shares == 0 || (wholly && reason != Reason::kNone)) return reason;

  const SecurityRules& security = market_.rules(order.lane);

  if (!market_.traded(order.lane)) market_.seed_price(order.lane, quoted.value());
  ledger_.post(fill, rules_.t_plus_one && security.settlement.t_plus_one);
  order.filled += fill.shares;
  order.amount += fill.amount;
  order.commission += fill.fees.commission;
  VolumeUsed& used = volume_used_[order.lane];
  if (rules_.volume_limit)
    used = {fill.time, (used.bar == fill.time ? used.shares : 0) + fill.shares};
  return reason;
}

}  // namespace liushui
