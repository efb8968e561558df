#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/backtest/target_observer.h"
#include "engine/trading/portfolio.h"

namespace liushui {

/// Follows a replay, to find the orders that would still be open had they filled only as far as a
/// real account shows. Those are the ones that outlive a session: exits, and orders until filled.
class UnfilledOrders final : public TargetObserver {
 public:
  /// A strategy's decision to hold none of a symbol, which stands until it buys or names it again.
  struct Exit {
    Lane lane = 0;
    Time since = 0;
    /// The id of the first order that was placed after the exit was decided.
    std::uint64_t first_order = 0;
    /// Whether a whole target just left the symbol out, which it might not have done had it been
    /// held.
    bool is_by_omission = false;
    /// Whether a list for another account could have bought the symbol since, unseen by the replay.
    bool may_be_outdated = false;
    /// When the replay last renewed the exit or sold for it, and how many shares it sold.
    Time renewed = 0;
    Shares sold = 0;
  };
  struct Filled {
    OrderHandle order;
    Time time = 0;
  };

  /// `held` are the real account's symbols.
  UnfilledOrders(const Market& market, const Ledger& ledger, const Blotter& orders,
                 std::vector<Lane> held)
      : market_(market), ledger_(ledger), orders_(orders), held_(std::move(held)) {}

  void note_target(std::span<const TargetWeight> weights, std::span<const Lane> keep) override;
  void note_target_of(Lane lane, double weight) override;
  void note_signals(const LaneSet& entries, const LaneSet& exits) override;
  /// Call for each order that has filled or ended.
  void note_update(const OrderHandle& order);
  /// Call once for each bar, after its order updates.
  void note_bar();

  /// The exits that still stand, for the real account's symbols.
  std::vector<Exit> exits() const;
  /// The until-filled orders that have filled, where nothing has changed the holding since.
  std::vector<Filled> filled() const;

  /// The last bar that the latest whole target could see, if there was one.
  std::optional<Time> target_bar() const { return target_bar_; }
  /// Whether the replay held one of the real account's symbols at that target.
  bool was_held(Lane lane) const { return std::ranges::count(held_at_target_, lane) > 0; }
  bool had_price(Lane lane) const { return std::ranges::count(unpriced_at_target_, lane) == 0; }

  /// How many of an order's shares a real holding has yet to trade. Returns nothing if the holding
  /// does not show that: a partial fill shows only between accounts of the same size.
  static std::optional<Shares> left_to_trade(const Order& order, Shares replayed, Shares real,
                                             bool is_same_size);

 private:
  Exit& note_exit(Lane lane);

  const Market& market_;
  const Ledger& ledger_;
  const Blotter& orders_;
  std::vector<Lane> held_;
  std::map<Lane, Exit> exits_;
  std::map<Lane, Filled> filled_;
  std::optional<Time> last_bar_;
  std::optional<Time> target_bar_;
  Time target_time_ = kLatest;
  bool buys_apart_ = false;
  std::vector<Lane> held_at_target_;
  std::vector<Lane> unpriced_at_target_;
};

}  // namespace liushui
