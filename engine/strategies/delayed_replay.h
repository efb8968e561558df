#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/backtest/strategy.h"

namespace liushui {

/// Makes the trades of a finished run one session later, as market orders.
///
/// Delaying a strategy's orders would not do: it would see that they had not filled, and place them
/// again. So after each trade of the original run, this moves to the original's holding, scaled by
/// the two accounts' equities, which also makes up for an earlier order that was refused. A holding
/// that the original has closed is sold until it is gone.
class DelayedReplay : public Strategy {
 public:
  /// `original` must have run on the same symbols.
  explicit DelayedReplay(std::shared_ptr<const Account> original)
      : original_(std::move(original)) {}

  void on_start(Context& context) override;
  void on_session_start(Context& context) override;
  void on_bar(Context& context) override;

 private:
  /// What the original run held of a symbol after a bar on which that changed.
  struct HoldingChange {
    Time time = 0;
    Lane lane = 0;
    /// The number of shares, scaled to this account and restated on ex-dates.
    double holding = 0;
    /// When to repeat the trade. It is `kLatest` until the next session is known.
    Time due = kLatest;
  };

  void read_original(Time now);
  static void repeat(Context& context, const HoldingChange& change);

  std::shared_ptr<const Account> original_;
  std::vector<Fill> fills_;
  std::vector<Event> events_;
  std::vector<EquityRow> equity_;
  std::size_t next_fill_ = 0;
  std::size_t next_event_ = 0;
  std::size_t next_equity_ = 0;
  std::vector<Shares> original_shares_;
  double scale_ = 1;
  std::deque<HoldingChange> waiting_;
};

}  // namespace liushui
