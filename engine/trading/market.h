#pragma once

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
  static constexpr std::size_t kBytesPerLane = sizeof(Security) + (8 * sizeof(double));

  /// The fields that these rules read on most bars. Others are read if an order needs them.
  static std::vector<FieldNeed> needs(const Rules& rules, const Dataset& dataset);

  /// It keeps `last_prices`, which start as NaN, up to date.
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

  /// Those that begin on this bar, or since the last.
  std::span<const Finding> new_findings() const { return new_findings_; }
  std::span<const Finding> findings(Lane lane) const { return stream_.panel().findings(lane); }

  bool traded(Lane lane) const { return !std::isnan(close_[lane]); }
  double field(Field field, Lane lane) {
    if (field == kClose) return close_[lane];
    const std::optional<FieldCursor>& cursor = cursor_of(field);
    return cursor ? cursor->at(lane) : kNaN;
  }
  /// Starts loading what an order in `lane` will read.
  void prefetch_lane(Lane lane) const;
  void prefetch_rules(Lane lane) const { prefetch(&standings_[lane]); }
  /// The last close, restated by any ex-date since. NaN before the first bar.
  std::span<const double> last_prices() const { return last_; }
  /// The last price before this session, on today's share basis.
  double opening_reference(Lane lane) const { return previous_close_[lane]; }
  Day last_bar_day() const { return observed_day_; }
  Day first_traded_day(Lane lane) const;
  /// Gives a price to a symbol that has had no bar yet.
  void seed_price(Lane lane, double price);

  const Security& security(Lane lane) const { return securities_[lane]; }
  const SecurityRules& rules(Lane lane) {
    if (today_ > standings_[lane].valid_to) look_up_rules(lane);
    return *standings_[lane].rules;
  }
  LotRule lot(Lane lane) { return rules_.lots ? rules(lane).lot : LotRule{}; }
  bool is_tradable(Lane lane) {
    return today_ < standings_[lane].tradable_until || explain_untradable(lane);
  }
  bool has_stocks() const {
    return std::ranges::any_of(securities_, [](const Security& own) {
      return own.board != Board::kFund && own.board != Board::kIndex;
    });
  }
  /// Whatever the date; unlike `is_tradable`, it gives no warning.
  bool is_barred(Lane lane) const { return standings_[lane].tradable_until == kFirstDay; }
  /// On this bar, in the shares that the account trades.
  double volume(Lane lane);
  /// Of a symbol that traded on this bar.
  Limits limits(Lane lane);
  /// A quick test that no limit can lie between two prices, or beyond them toward the last close.
  bool is_far_from_limits(Lane lane, double low, double high);

  /// Says that an order found no bar to fill on.
  void miss(Lane lane) { missed_.insert(lane); }
  /// The symbols for which that was so on this bar.
  const LaneSet& missed() const { return missed_; }
  /// Says that a fill's size or price came from this bar's volume or amount.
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
  /// Always false.
  bool explain_untradable(Lane lane);

  /// What every order needs to know of its symbol, kept small.
  struct Standing {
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
  std::span<const Finding> findings_ahead_ = stream_.source().findings();
  std::span<const Finding> new_findings_;
  std::array<bool, kFields> is_found_{};
  std::array<std::optional<FieldCursor>, kFields> cursors_;
  std::span<double> last_;
  Buffer<double> previous_close_;
  /// Of the session so far; kept only for minute bars.
  Buffer<double> session_low_;
  Buffer<double> session_high_;
  Buffer<Security> securities_;
  Buffer<Standing> standings_;
  LaneSet with_wrong_units_;
  LaneSet missed_;
  /// Most symbols share their rules with many others.
  std::pmr::deque<SecurityRules> distinct_rules_;
};

}  // namespace liushui
