#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/backtest/strategy.h"

namespace liushui {

/// Makes the trades of a finished run one session later, as market orders.
///
/// Holding a strategy's own orders back would not do: it would see that they had not filled, and
/// place them again. So after each of the leader's trades it moves to the leader's holding, scaled
/// by the two accounts' equities, which also makes up for an earlier order that was refused. A
/// holding that the leader has closed is sold until it is gone.
class Follower : public Strategy {
 public:
  /// The leader must have run on the same symbols.
  explicit Follower(std::shared_ptr<const Account> leader) : leader_(std::move(leader)) {}

  void on_start(Context& context) override;
  void on_session_start(Context& context) override;
  void on_bar(Context& context) override;

 private:
  /// What the leader held of a symbol after a bar on which that changed.
  struct Move {
    Time time = 0;
    Lane lane = 0;
    /// Scaled to this account, and restated on ex-dates.
    double holding = 0;
    /// Known once the next session is.
    Time due = kLatest;
  };

  void watch_leader(Time now);
  static void repeat(Context& context, const Move& move);

  std::shared_ptr<const Account> leader_;
  std::vector<Fill> fills_;
  std::vector<Event> events_;
  std::vector<EquityRow> equity_;
  std::size_t next_fill_ = 0;
  std::size_t next_event_ = 0;
  std::size_t next_equity_ = 0;
  std::vector<Shares> leaders_shares_;
  double scale_ = 1;
  std::deque<Move> waiting_;
};

}  // namespace liushui
