#pragma once

#include <array>
#include <vector>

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
    kIsSt,
    kDownLimit,
    kUpLimit,
    kFields
  };
  static constexpr std::size_t kBytesPerLane =
      sizeof(Security) + sizeof(SecurityRules) + (4 * sizeof(double));

  /// The fields that these rules read on most bars. Others are read if an order needs them.
  static std::vector<FieldNeed> needs(const Rules& rules);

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
  Day today() const { return day_of(now_); }
  bool is_open() const { return is_open_; }
  std::span<const ExDate> ex_dates() const { return stream_.ex_dates(); }

  bool traded(Lane lane) const { return !std::isnan(close_[lane]); }
  double field(Field field, Lane lane);
  /// The last close, restated by any ex-date since. NaN before the first bar.
  std::span<const double> last_prices() const { return last_; }
  /// The last price before this session, on today's share basis.
  double opening_reference(Lane lane) const { return previous_close_[lane]; }
  Day last_bar_day() const { return observed_day_; }
  /// Gives a price to a symbol that has had no bar yet.
  void seed_price(Lane lane, double price);

  const Security& security(Lane lane) const { return securities_[lane]; }
  const SecurityRules& rules(Lane lane);
  LotRule lot(Lane lane) { return rules_.lots ? rules(lane).lot : LotRule{}; }
  bool is_tradable(Lane lane);
  /// Of a symbol that traded on this bar.
  Limits limits(Lane lane);

  /// Records an assumption about `lane` on this bar.
  void warn(std::string_view message, Lane lane);

 private:
  void observe(Time time, const double* close, std::span<const ExDate> ex_dates);
  void track_session_range(bool is_new_session);
  const double* row_of(Field field);
  void warn_on_first_use(Lane lane);

  Stream& stream_;
  const Rules& rules_;
  Warnings& warnings_;
  Time now_ = 0;
  bool is_open_ = false;
  Day observed_day_ = kFirstDay;
  const double* close_ = nullptr;
  struct FieldState {
    bool is_resolved = false;
    std::optional<Stream::Series> series;
    const double* row = nullptr;
  };
  std::array<FieldState, kFields> fields_;
  std::span<double> last_;
  Buffer<double> previous_close_;
  /// Of the session so far; kept only for minute bars.
  Buffer<double> session_low_;
  Buffer<double> session_high_;
  Buffer<Security> securities_;
  Buffer<SecurityRules> security_rules_;
};

}  // namespace liushui
