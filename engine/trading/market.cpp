#include "engine/trading/market.h"

#include <algorithm>

#include "engine/base/nan.h"

namespace liushui {
namespace {

FieldNeed need_for(Market::Field field) {
  constexpr const char* kRange = "price limits and priced orders need";
  switch (field) {
    case Market::kOpen: return {"open", "fills at the next open need"};
    case Market::kHigh: return {"high", kRange};
    case Market::kLow: return {"low", kRange};
    case Market::kVolume: return {"volume", "volume_limit and fill=\"next_vwap\" need"};
    case Market::kAmount: return {"amount"};
    case Market::kPreclose: return {"preclose"};
    case Market::kIsSt: return {"is_st"};
    case Market::kDownLimit: return {"down_limit"};
    case Market::kUpLimit: return {"up_limit"};
    default: return {"close"};
  }
}

}  // namespace

std::vector<FieldNeed> Market::needs(const Rules& rules, const Dataset& dataset) {
  std::vector<FieldNeed> needs;
  const auto add = [&](bool needed, std::initializer_list<Field> fields) {
    if (needed) std::ranges::transform(fields, std::back_inserter(needs), need_for);
  };
  add(rules.price_limits, {kHigh, kLow, kIsSt, kDownLimit, kUpLimit});
  add(rules.price_limits && !dataset.is_daily() && dataset.prices != Prices::kAdjusted,
      {kPreclose});
  add(rules.volume_limit.has_value(), {dataset.prices == Prices::kRaw ? kVolume : kAmount});
  add(rules.fill == FillTiming::kNextVwap, {kHigh, kLow, kVolume});
  if (rules.fill == FillTiming::kNextVwap) needs.push_back({"amount", "fill=\"next_vwap\" needs"});
  // A strategy may never place an order, so a missing `open` is an error only once it does.
  if (rules.fill == FillTiming::kNextOpen && rules.conventions.reads_open_in_advance)
    needs.push_back({"open"});
  return needs;
}

Market::Market(Stream& stream, const Rules& rules, std::span<double> last_prices,
               Warnings& warnings, MemoryBudget& budget)
    : stream_(stream),
      rules_(rules),
      warnings_(warnings),
      last_(last_prices),
      previous_close_(stream.lanes(), kNaN, &budget),
      session_low_(stream.lanes(), kNaN, &budget),
      session_high_(stream.lanes(), kNaN, &budget),
      securities_(stream.lanes(), &budget),
      cached_rules_(stream.lanes(), &budget),
      with_wrong_units_(stream.lanes(), budget),
      missed_(stream.lanes(), budget),
      distinct_rules_(&budget) {
  for (Lane lane = 0; lane < lanes(); ++lane) {
    securities_[lane] = rules.rulebook->classify(symbol(lane), dataset().symbols[lane].name);
    const Board board = securities_[lane].board;
    const bool is_other_kind =
        board == Board::kIndex || board == Board::kConvertible || board == Board::kBShare;
    cached_rules_[lane].tradable_until =
        is_other_kind && !rules.conventions.trades_every_kind
            ? kFirstDay
            : dataset().symbols[lane].delist_date.value_or(kLastDay);
  }
  stream.replay({"close"}, 0,
                [this](Time time, const double* close, std::span<const ExDate> ex_dates) {
                  observe(time, close, ex_dates);
                });
  if (stream.first_row() > 0) take_findings(stream.panel().calendar()[stream.first_row() - 1]);
  await_session(day_of(stream.panel().calendar()[stream.first_row()]));
}

void Market::take_findings(Time until) {
  std::size_t count = 0;
  while (count < findings_ahead_.size() && findings_ahead_[count].first <= until) ++count;
  new_findings_ = findings_ahead_.first(count);
  findings_ahead_ = findings_ahead_.subspan(count);
}

void Market::rely_on_units(Lane lane) {
  if (stream_.panel().notes(lane).has_wrong_units == 0 || with_wrong_units_.contains(lane)) return;
  with_wrong_units_.insert(lane);
  warn(WarningCode::kWrongUnits, lane);
}

void Market::await_session(Day day) {
  now_ = midnight(day);
  today_ = day;
  is_open_ = false;
}

void Market::observe(Time time, const double* close, std::span<const ExDate> ex_dates) {
  if (std::exchange(observed_day_, day_of(time)) != day_of(time))
    std::ranges::copy(last_, previous_close_.begin());
  for (const ExDate& ex_date : ex_dates) {
    last_[ex_date.lane] = ex_date.restate(last_[ex_date.lane], 1);
    previous_close_[ex_date.lane] = ex_date.restate(previous_close_[ex_date.lane], 1);
  }
  const std::span<double> last = last_;
  for (std::size_t lane = 0; lane < last.size(); ++lane) {
    const double kept = last[lane];
    last[lane] = std::isnan(close[lane]) ? kept : close[lane];
  }
}

void Market::see_bar(Time time) {
  const bool is_new_session = !std::exchange(is_open_, true);
  now_ = time;
  close_ = cursor_of(kClose).value().row();
  observe(time, close_, stream_.ex_dates());
  missed_.clear();
  take_findings(time);
  for (const Finding& finding : new_findings_) {
    // These steps are no ex-dates for a holder, but the exchange sets its limits around `preclose`.
    if ((finding.flaw == Flaw::kLossBooked || finding.flaw == Flaw::kRowsMissing) && is_raw_)
      previous_close_[finding.lane] = finding.to;
  }
  if (rules_.price_limits && !dataset().is_daily()) track_session_range(is_new_session);
}

void Market::track_session_range(bool is_new_session) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_new_session) {
    std::ranges::fill(session_low_, kInfinity);
    std::ranges::fill(session_high_, -kInfinity);
  }
  const double* low = cursor_of(kLow).value().row();
  const double* high = cursor_of(kHigh).value().row();
  for (std::size_t lane = 0; lane < session_low_.size(); ++lane) {
    // With the bar's price second, a NaN leaves the range as it is.
    session_low_[lane] = std::min(session_low_[lane], low[lane]);
    session_high_[lane] = std::max(session_high_[lane], high[lane]);
  }
}

void Market::find(Field field) {
  cursors_[field] = stream_.find_field(need_for(field));
  is_found_[field] = true;
}

void Market::prefetch_lane(Lane lane) const {
  for (const Field field : {kOpen, kVolume, kAmount}) {
    if (const std::optional<FieldCursor>& cursor = cursors_[field])
      prefetch(cursor->address_of(lane));
  }
  prefetch_rules(lane);
  prefetch(&previous_close_[lane]);
}

Day Market::first_traded_day(Lane lane) const {
  const Time first = stream_.panel().notes(lane).first_traded;
  return first == kLatest ? kLastDay : day_of(first);
}

// Vendors adjust prices but not volume, so with adjusted prices the shares are derived from amount.
double Market::volume(Lane lane) {
  const double amount = is_raw_ ? kNaN : field(kAmount, lane);
  return std::isnan(amount) ? field(kVolume, lane) : (amount / close_[lane]) + 0.5;
}

// The official close can differ from the last minute's, and minute files can lack whole days.
double Market::limit_base(Lane lane) {
  const bool has_daily_file = !is_daily_ && !dataset().symbols[lane].daily_file.empty();
  const double official = has_daily_file ? field(kPreclose, lane) : kNaN;
  return official > 0 ? official : previous_close_[lane];
}

void Market::seed_price(Lane lane, double price) {
  if (std::isnan(last_[lane])) last_[lane] = price;
}

void Market::warn_on_first_use(Lane lane) {
  if (!rules_.price_limits && !rules_.lots && !rules_.taxes && !rules_.t_plus_one) return;
  if (!securities_[lane].recognised) {
    warnings_.add(WarningCode::kUnrecognisedCode, symbol(lane));
  } else if (securities_[lane].has_assumed_rules) {
    warnings_.add(WarningCode::kFundRulesAssumed, symbol(lane));
  }
}

void Market::look_up_rules(Lane lane) {
  CachedRules& cached = cached_rules_[lane];
  if (cached.rules == nullptr) warn_on_first_use(lane);
  const SecurityRules found =
      rules_.rulebook->rules_for(securities_[lane], today_, dataset().symbols[lane].list_date);
  const auto known = std::ranges::find(distinct_rules_, found);
  cached.rules = known == distinct_rules_.end() ? &distinct_rules_.emplace_back(found) : &*known;
  cached.valid_to = found.valid_to;
}

void Market::warn_untradable(Lane lane) {
  if (is_barred(lane)) warn(WarningCode::kNotTradable, lane);
}

bool Market::must_infer_st() const {
  const Panel& panel = stream_.panel();
  const bool has_limits = dataset().prices != Prices::kAdjusted && panel.has_field("up_limit");
  const auto is_stock = [](const Security& security) {
    return security.board != Board::kFund && security.board != Board::kIndex;
  };
  return rules_.price_limits && !has_limits && !panel.has_field("is_st") &&
         std::ranges::any_of(securities_, is_stock);
}

bool Market::is_far_from_limits(Lane lane, double low, double high) {
  if (!rules_.price_limits) return true;
  return !cursor_of(kUpLimit) && !cursor_of(kDownLimit) &&
         is_well_inside(low, high, limit_base(lane), rules(lane));
}

Limits Market::limits(Lane lane) {
  if (!rules_.price_limits) return {};
  const double close = close_[lane];
  const double previous = limit_base(lane);
  // Vendors do not adjust their limit prices; those that we adjust ourselves still fit.
  const bool has_limits = dataset().prices != Prices::kAdjusted;
  const Limits limits = limits_of(
      {
          .day = today(),
          .is_daily_bar = is_daily_,
          .is_adjusted = !is_raw_,
          .previous_close =
              std::isnan(previous) ? stream_.panel().notes(lane).first_preclose : previous,
          .low = std::min(close, is_daily_ ? field(kLow, lane) : session_low_[lane]),
          .high = std::max(close, is_daily_ ? field(kHigh, lane) : session_high_[lane]),
          .is_st = field(kIsSt, lane),
          .stored_down = has_limits ? field(kDownLimit, lane) : kNaN,
          .stored_up = has_limits ? field(kUpLimit, lane) : kNaN,
      },
      rules(lane));
  if (limits.excludes(Price::of(close))) {
    warn(WarningCode::kOutsideStoredLimits, lane);
  }
  if (limits.is_special) {
    warn(WarningCode::kOutsideComputedLimits, lane);
  }
  return limits;
}

}  // namespace liushui
