#pragma once

#include <span>

#include "engine/trading/order_book.h"

namespace liushui {

struct TargetWeight {
  Lane lane = 0;
  /// A share of equity.
  double weight = 0;
  /// Buys with a higher one go first. By default, the weight.
  std::optional<double> priority{};
};

/// Turns weights and amounts into legal orders, sized on the last prices.
class Portfolio {
 public:
  Portfolio(Market& market, const Ledger& ledger, OrderBook& orders, MemoryBudget& budget)
      : market_(market), ledger_(ledger), orders_(orders), named_(market.lanes(), budget) {}

  /// Replaces the last target. Holdings that are neither weighted nor kept are sold.
  void target(std::span<const TargetWeight> weights, std::span<const Lane> keep);
  /// Replaces the target of one symbol. Null if it needs no order.
  OrderHandle target_one(TargetWeight weight);
  OrderHandle buy_amount(Lane lane, Money amount, double priority);
  /// Sells the whole holding, on as many bars as that takes.
  OrderHandle exit(Lane lane);

 private:
  void check(const TargetWeight& weight) const;
  OrderHandle move_to(const TargetWeight& weight, Money equity);

  Market& market_;
  const Ledger& ledger_;
  OrderBook& orders_;
  LaneSet named_;
};

}  // namespace liushui
