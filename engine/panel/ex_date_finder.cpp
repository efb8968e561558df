#include "engine/panel/ex_date_finder.h"

#include <cmath>

#include "engine/base/error.h"
#include "engine/base/nan.h"

namespace liushui {
namespace {

// Vendors' factors drift by up to 0.04% on ordinary days.
constexpr double kLeastFactorStep = 0.0005;
// Below a tick of any real price, above the noise of a price that passed through float32.
constexpr double kSamePrice = 5e-7;
// Buy-backs and rounding put the formula up to about 1% from the exchange's figure.
constexpr double kDisputed = 0.02;

bool differ(double a, double b) { return std::abs(a - b) > kSamePrice * b; }

class Finder {
 public:
  Finder(const RatioSources& bars, const SymbolSource& source, const Rulebook& rulebook,
         MemoryBudget& budget)
      : bars_(bars),
        source_(source),
        rulebook_(rulebook),
        security_(rulebook.classify(source.symbol)),
        actions_(source.actions),
        found_{Buffer<ExDate>(&budget), {}, {}, {}} {}

  FoundExDates run() {
    Time last_seen = midnight(kFirstDay);
    for (std::size_t row = 0; row < bars_.calendar.size(); ++row) {
      if (is_ordinary(row)) {
        last_seen = bars_.calendar[row];
        remember(row);
        continue;
      }
      const Day day = day_of(bars_.calendar[row]);
      const double by_actions = apply_actions(day);
      const bool opens = day != day_of(last_seen) && (bars_.traded[row] != 0 || is_filler(row));
      if (price_ > 0) settle(row, opens, by_actions);
      if (opens) last_seen = bars_.calendar[row];
      remember(row);
    }
    return std::move(found_);
  }

 private:
  /// Nearly every row: a traded bar whose previous close is the last close.
  bool is_ordinary(std::size_t row) const {
    const bool has_action =
        !actions_.empty() && midnight(actions_.front().ex_date) <= bars_.calendar[row];
    return bars_.traded[row] != 0 && quoted_preclose(row) == last_quote_ && !has_action;
  }

  /// A suspended row that repeats its own previous close. Other rows may be stale copies.
  bool is_filler(std::size_t row) const {
    return bars_.trusts_fillers && quoted_preclose(row) > 0 &&
           (!(bars_.close[row] > 0) || !differ(bars_.close[row], bars_.preclose[row]));
  }

  double quoted_preclose(std::size_t row) const {
    return !bars_.preclose.empty() && bars_.preclose[row] > 0 ? bars_.preclose[row] : kNaN;
  }

  Price tick(Day day) const { return rulebook_.tick(security_, day); }

  /// The price after the actions that fall due, or NaN if there is none.
  double apply_actions(Day day) {
    double price = kNaN;
    for (; !actions_.empty() && actions_.front().ex_date <= day; actions_ = actions_.subspan(1)) {
      if (!(price_ > 0)) continue;
      if (actions_.front().rights > Rate{} && actions_.front().rights_price <= Price{}) {
        fail(source_.symbol, ": the corporate action on ", format_day(actions_.front().ex_date),
             " has rights but no rights_price.");
      }
      const double before = std::isnan(price) ? price_ : price;
      price = actions_.front().ex_price(Price::of(before), tick(day)).value();
      if (price <= 0) {
        fail(source_.symbol, ": the corporate action on ", format_day(actions_.front().ex_date),
             " leaves nothing of a price of ", before, ". Give amounts per share, not per 10.");
      }
    }
    return price;
  }

  double by_factor(std::size_t row) const {
    if (bars_.factor.empty() || !(bars_.factor[row] > 0)) return kNaN;
    const double ratio = factor_ / bars_.factor[row];
    if (!(std::abs(ratio - 1) >= kLeastFactorStep)) return kNaN;
    const Price step = tick(day_of(bars_.calendar[row]));
    return std::max(step, round_to_tick(Price::of(price_ * ratio), step)).value();
  }

  void settle(std::size_t row, bool opens, double by_actions) {
    const double quoted = opens ? quoted_preclose(row) : kNaN;
    double after = differ(quoted, last_quote_) ? quoted : by_actions;
    if (bars_.traded[row] != 0) check_action(row, by_actions, quoted);
    restated_ = restated_ || !std::isnan(after);
    if (std::isnan(quoted) && !restated_) after = by_factor(row);
    if (std::isnan(by_actions) && after > price_ * (1 + kDisputed) && !found_.rising_preclose)
      found_.rising_preclose = bars_.calendar[row];
    if (differ(after, price_)) {
      found_.ex_dates.push_back({static_cast<std::uint32_t>(row), 0, price_, after});
      price_ = after;
    }
    if (opens && std::isnan(quoted)) check_fall(row);
  }

  void check_action(std::size_t row, double by_actions, double quoted) {
    const double gap = std::abs(by_actions - quoted);
    if (!(gap > 0) || found_.disputed_action) return;
    const Time time = bars_.calendar[row];
    const bool is_ignored = !differ(quoted, last_quote_) && gap > 2.5 * tick(day_of(time)).value();
    if (is_ignored || gap > kDisputed * quoted) found_.disputed_action = time;
  }

  void check_fall(std::size_t row) {
    constexpr int kListingSessions = 5;
    constexpr double kSlack = 0.015;
    const double fall = 1 - (bars_.close[row] / price_);
    if (++sessions_ < kListingSessions || fall < 0.1 || found_.unexplained_fall) return;
    const Time time = bars_.calendar[row];
    const int percent = rulebook_.rules_for(security_, day_of(time), {}).limit.percent;
    if (percent > 0 && fall > (percent / 100.0) + kSlack) found_.unexplained_fall = time;
  }

  void remember(std::size_t row) {
    if (bars_.traded[row] != 0) {
      price_ = last_quote_ = bars_.close[row];
      restated_ = false;
    } else if (is_filler(row)) {
      last_quote_ = bars_.preclose[row];
    }
    if (!bars_.factor.empty() && bars_.factor[row] > 0) factor_ = bars_.factor[row];
  }

  const RatioSources& bars_;
  const SymbolSource& source_;
  const Rulebook& rulebook_;
  Security security_;
  std::span<const CorporateAction> actions_;
  FoundExDates found_;
  /// The last close, restated by the ex-dates since.
  double price_ = kNaN;
  /// The last price in the file itself, filler rows included.
  double last_quote_ = kNaN;
  double factor_ = kNaN;
  /// Whether a better source has already explained the factor's next step.
  bool restated_ = false;
  int sessions_ = 0;
};

}  // namespace

FoundExDates find_ex_dates(const RatioSources& bars, const SymbolSource& source,
                           const Rulebook& rulebook, MemoryBudget& budget) {
  return Finder(bars, source, rulebook, budget).run();
}

}  // namespace liushui
