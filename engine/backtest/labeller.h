#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/backtest/doubt_watch.h"
#include "engine/base/warnings.h"
#include "engine/trading/market.h"

namespace liushui {

struct LabelOptions {
  /// The longest holding period that will be asked for, in bars.
  std::size_t horizon = 1;
  /// A condition on the symbols that count. May be empty.
  std::string universe{};
  /// Say at which price a signal is acted on, when it cannot be, and what a delisting pays.
  Rules rules{};
};

/// Steps a stream, and follows what a share that is bought on each bar goes on to return.
/// Whatever could be bought has a return for every horizon: it is never dropped for what came
/// later.
class Labeller {
 public:
  /// Checks the options, and says what they need of a stream.
  static Demand demand(const Dataset& dataset, const Indicators& indicators,
                       const LabelOptions& options);
  /// The bars from a signal to its entry.
  static std::size_t delay(const Rules& rules) { return rules.fill == FillTiming::kClose ? 0 : 1; }

  /// `options` must outlive this. Throws if the stream is too short for the horizon.
  Labeller(Stream& stream, const LabelOptions& options, MemoryBudget& budget);

  /// Of the stream's bars. Positions in it are called bars.
  std::span<const Time> times() const { return times_; }
  void advance();

  /// Traded on this bar, in the universe, and of a kind that can be bought.
  const LaneSet& members() const { return members_; }
  /// Whether the member of the signal that enters on this bar could be bought.
  bool has_entered(Lane lane) const { return !std::isnan(entries_[place(bar_) + lane]); }
  /// Up to this bar, of the entries that were made `horizon` bars ago. NaN where there was none.
  void write_returns(std::size_t horizon, std::span<double> out);
  /// Over the last bar alone, of every symbol that had a price.
  std::span<const double> bar_returns() const { return bar_returns_; }

  /// This bar's values of a series that the labels are compared with.
  const double* read(Stream::Series series);
  /// Call after the last bar. Throws a `DataError` if a doubt that is not accepted touches a label.
  std::vector<Warning> finish();

 private:
  enum class Exit : std::uint8_t { kFree, kSuspended, kLocked, kDelisted };

  std::size_t place(std::size_t bar) const {
    return (bar % (options_.horizon + 1)) * stream_.lanes();
  }
  void warn_about_setup();
  void restate(const ExDate& ex_date);
  void find_members();
  void price_lane(Lane lane);
  double fill_price(Lane lane);
  bool is_locked(Lane lane, double price, const Limits& limits, bool buys);
  void warn_about_exit(Lane lane, bool is_same_session);

  Stream& stream_;
  const LabelOptions& options_;
  std::span<const Time> times_;
  std::size_t bar_ = 0;
  Warnings warnings_;
  Buffer<double> last_closes_;
  Market market_;
  std::optional<Stream::Series> universe_;
  LaneSet members_;
  /// A ring of the last bars' entry prices, on today's share basis.
  Buffer<double> entries_;
  /// What a holding is worth at this bar's fill.
  Buffer<double> marks_;
  Buffer<double> bar_returns_;
  Buffer<Exit> exits_;
  /// An exit is one case for a warning, however many horizons end on it.
  LaneSet warned_;
  /// The first bar that none of a symbol's entries is held into.
  Buffer<std::size_t> held_until_;
  DoubtWatch doubts_;
};

}  // namespace liushui
