#include "engine/trading/price_limits.h"

#include "engine/base/nan.h"

namespace liushui {
namespace {

// Half a tick of a 2-yuan stock: how far rounding moves a limit day's return from the rule.
constexpr double kReturnSlack = 0.0025;

std::optional<Limits> computed(const SessionFacts& session, const SecurityRules& rules,
                               bool is_st) {
  const std::optional<BandRule> rule = rules.band_rule(session.day, is_st);
  if (!rule) return std::nullopt;
  const double base = session.previous_close;
  if (!session.is_adjusted) {
    const PriceBand band = price_band(Price::of(base), rules.tick, *rule);
    return Limits{band.down, band.up};
  }
  // The band is drawn wide, so that only a real special day falls outside it.
  return Limits{Price::of(base * (1 - (rule->down_percent / 100.0) - kReturnSlack)),
                Price::of(base * (1 + (rule->up_percent / 100.0) + kReturnSlack)), false,
                Price::of(base * 2 * kReturnSlack)};
}

/// A rise that is locked stops only buys, and a fall only sells.
Limits locked_at(Price price, double previous_close, bool is_special) {
  if (price.value() > previous_close) return {std::nullopt, price, is_special};
  return {price, std::nullopt, is_special};
}

}  // namespace

Limits limits_of(const SessionFacts& session, const SecurityRules& rules) {
  if (!session.is_adjusted && session.stored_down >= 0 && session.stored_up > 0) {
    constexpr double kNoLimit = 1e6;  // vendors write 99999.999 or more
    return {Price::of(session.stored_down), Price::of(std::min(session.stored_up, kNoLimit))};
  }
  if (!(session.previous_close > 0)) return {};
  const std::optional<Limits> band = computed(session, rules, is_true(session.is_st));
  if (!band) return {};
  const Price low = Price::of(session.low);
  const Price high = Price::of(session.high);
  const bool one_price = session.is_daily_bar && low == high;
  if (band->excludes(low) || band->excludes(high)) {
    return one_price ? locked_at(high, session.previous_close, true) : Limits{{}, {}, true};
  }
  if (one_price && std::isnan(session.is_st)) {
    const std::optional<Limits> st = computed(session, rules, true);
    if (st && st->up != band->up && !st->excludes(high) && (st->at_up(high) || st->at_down(high))) {
      return locked_at(high, session.previous_close, false);
    }
  }
  return *band;
}

}  // namespace liushui
