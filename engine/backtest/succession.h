#pragma once

#include <memory>
#include <vector>

#include "engine/backtest/strategy.h"

namespace liushui {

/// Strategies that manage one account in turn, each with its own indicators.
///
/// A successor inherits the cash, the holdings and the pending orders. Its predecessors'
/// `until_filled` orders, exits aside, are cancelled before it first decides.
class Succession : public Strategy {
 public:
  struct Term {
    /// The strategy takes over before the first session from this day on.
    Day from = kFirstDay;
    std::shared_ptr<Strategy> strategy;
  };

  /// `terms` ascend. Before the first, the account stays in cash.
  explicit Succession(std::vector<Term> terms);

  std::vector<Query> queries() const override;
  bool watches_orders() const override;
  void on_start(Context& context) override;
  void on_session_start(Context& context) override;
  void on_bar(Context& context) override;
  void on_order(Context& context, const OrderHandle& order) override;
  void on_finish(Context& context) override;
  void on_leave() noexcept override;

 private:
  void hand_over(Context& context, std::size_t term);
  void cancel_inherited_orders(Context& context) const;

  std::vector<Term> terms_;
  std::vector<std::shared_ptr<const Indicators>> scopes_;
  std::size_t terms_begun_ = 0;
  Strategy* current_ = nullptr;
  std::uint64_t first_own_order_ = 0;
  bool has_decided_ = false;
};

}  // namespace liushui
