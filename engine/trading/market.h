#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "engine/base/lane_set.h"
#include "engine/base/warnings.h"
#include "engine/stream/stream.h"
#include "engine/trading/price_limits.h"
#include "engine/trading/rules.h"

namespace liushui {

/// The market as an account sees it: the current bar, last prices, and each symbol's rules.
class Market {
 public:
  enum Field : std::uint8_t {
    kOpen,
    kHigh,
    kLow,
    kClose,
    kVolume,
    kAmount,
    kPreclose,
    kIsSt,
    kDownLimit,
    kUpLimit,
    kFields
  };
  /// One symbol's current bar, for the fill model. A field is decoded when it is asked for.
  struct CurrentBar {
    Market& market;
    Lane lane;

    double open() const { return market.field(kOpen, lane); }
    double high() const { return market.field(kHigh, lane); }
    double low() const { return market.field(kLow, lane); }
    double close() const { return market.field(kClose, lane); }
    double volume() const { return market.field(kVolume, lane); }
    double amount() const { return market.field(kAmount, lane); }
  };

  static constexpr std::size_t kBytesPerLane = sizeof(Security) + (8 * sizeof(double));

  /// The fields that these rules read on most bars. Others are read if an order needs them.
  static std::vector<FieldNeed> needs(const Rules& rules, const Dataset& dataset);

  /// The market keeps `last_prices`, which start as NaN, up to date.
  Market(Stream& stream, const Rules& rules, std::span<double> last_prices, Warnings& warnings,
         MemoryBudget& budget);

  /// Moves the clock to a session that is about to open; prices stay the last session's.
  void await_session(Day day);
  /// Takes in the stream's current row.
  void see_bar(Time time);

  const Dataset& dataset() const { return stream_.panel().dataset(); }
  std::size_t lanes() const { return last_.size(); }
  const std::string& symbol(Lane lane) const { return dataset().symbols[lane].symbol; }
  Time now() const { return now_; }
  Day today() const { return today_; }
  bool is_open() const { return is_open_; }
  std::span<const ExDate> ex_dates() const { return stream_.ex_dates(); }

  /// The findings that begin on this bar, or between it and the last one.
  std::span<const Finding> new_findings() const { return new_findings_; }
  std::span<const Finding> findings(Lane lane) const { return stream_.panel().findings(lane); }

  bool traded(Lane lane) const { return !std::isnan(close_[lane]); }
  double field(Field field, Lane lane) {
    if (field == kClose) return close_[lane];
    const std::optional<FieldCursor>& cursor = cursor_of(field);
    return cursor ? cursor->at(lane) : kNaN;
  }
  CurrentBar bar(Lane lane) { return {*this, lane}; }
  /// Starts loading what an order in `lane` will read.
  void prefetch_lane(Lane lane) const;
  void prefetch_rules(Lane lane) const { prefetch(&cached_rules_[lane]); }
  /// Each lane's last close, restated by any ex-date since. It is NaN before the symbol's first
  /// bar.
  std::span<const double> last_prices() const { return last_; }
  /// The last price before this session, on today's share basis.
  double opening_reference(Lane lane) const { return previous_close_[lane]; }
  /// What a holder gets for each share when the symbol is delisted.
  double delisting_price(Lane lane) const {
    return rules_.write_off_delisted ? 0 : std::max(0.0, opening_reference(lane));
  }
  Day last_bar_day() const { return observed_day_; }
  Day first_traded_day(Lane lane) const;
  /// Gives a price to a symbol that has had no bar yet.
  void seed_price(Lane lane, double price);

  const Security& security(Lane lane) const { return securities_[lane]; }
  const SecurityRules& rules(Lane lane) {
    if (today_ > cached_rules_[lane].valid_to) look_up_rules(lane);
    return *cached_rules_[lane].rules;
  }
  LotRule lot(Lane lane) { return rules_.lots ? rules(lane).lot : LotRule{}; }
  bool is_tradable(Lane lane) {
    if (today_ < cached_rules_[lane].tradable_until) return true;
    warn_untradable(lane);
    return false;
  }
  /// Whether price limits apply to stocks whose ST status must be inferred from their bars.
  bool must_infer_st() const;
  /// Whether the symbol is of a kind that can never be traded, such as an index. Unlike
  /// `is_tradable`, it gives no warning.
  bool is_barred(Lane lane) const { return cached_rules_[lane].tradable_until == kFirstDay; }
  /// This bar's volume, counted in the shares that the account trades.
  double volume(Lane lane);
  /// This session's price limits, for a symbol that traded on this bar.
  Limits limits(Lane lane);
  /// A quick test that no limit can lie between two prices, or beyond them toward the last close.
  bool is_far_from_limits(Lane lane, double low, double high);

  /// Records that an order found no bar to fill on.
  void note_missing_bar(Lane lane) { missed_.insert(lane); }
  /// The symbols for which `miss` was called on this bar.
  const LaneSet& missed() const { return missed_; }
  /// Records that a fill's size or price came from this bar's volume or amount, which raises a
  /// doubt if their units are wrong.
  void rely_on_units(Lane lane);

  /// Records an assumption about `lane` on this bar.
  void warn(WarningCode code, Lane lane) { warnings_.add(code, symbol(lane), now_); }

 private:
  void observe(Time time, const double* close, std::span<const ExDate> ex_dates);
  void take_findings(Time until);
  void track_session_range(bool is_new_session);
  const std::optional<FieldCursor>& cursor_of(Field field) {
    if (!is_found_[field]) find(field);
    return cursors_[field];
  }
  void find(Field field);
  double limit_base(Lane lane);
  void look_up_rules(Lane lane);
  void warn_on_first_use(Lane lane);
  void warn_untradable(Lane lane);

  /// What every order needs to know of its symbol, kept small.
  struct CachedRules {
    const SecurityRules* rules = nullptr;
    Day valid_to = kFirstDay;
    Day tradable_until = kLastDay;
  };

  Stream& stream_;
  const Rules& rules_;
  Warnings& warnings_;
  bool is_raw_ = dataset().prices == Prices::kRaw;
  bool is_daily_ = dataset().is_daily();
  Time now_ = 0;
  Day today_ = 0;
  bool is_open_ = false;
  Day observed_day_ = kFirstDay;
  const double* close_ = nullptr;
  std::span<const Finding> findings_ahead_ = stream_.action_context().findings();
  std::span<const Finding> new_findings_;
  std::array<bool, kFields> is_found_{};
  std::array<std::optional<FieldCursor>, kFields> cursors_;
  std::span<double> last_;
  Buffer<double> previous_close_;
  /// Each lane's range in the session so far. It is kept only for minute bars.
  Buffer<double> session_low_;
  Buffer<double> session_high_;
  Buffer<Security> securities_;
  Buffer<CachedRules> cached_rules_;
  LaneSet with_wrong_units_;
  LaneSet missed_;
  /// Each distinct set of rules, once: most symbols share theirs with many others.
  std::pmr::deque<SecurityRules> distinct_rules_;
};

}  // namespace liushui
