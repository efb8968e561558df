#include "engine/trading/fees.h"

#include <algorithm>

namespace liushui {

FeeSchedule::FeeSchedule(const Rules& rules)
    : commission_rate_(Rate::of(rules.commission_rate)),
      min_commission_(Money::of(rules.min_commission)),
      taxes_(rules.taxes),
      flat_stamp_duty_(Rate::of(rules.flat_stamp_duty)),
      rounding_(rules.conventions.rounds_to_fen ? kFen : kMicro) {}

void FeeSchedule::charge(Fill& fill, const Order& order, const SecurityRules& security) const {
  fill.amount = worth(fill.shares, fill.price, rounding_);
  const Money for_order = portion(order.amount + fill.amount, commission_rate_, rounding_);
  fill.fees = {.commission = std::max(for_order, min_commission_) - order.commission,
               .stamp_duty = {},
               .transfer_fee = {}};
  if (!taxes_) {
    if (!order.buys()) fill.fees.stamp_duty = portion(fill.amount, flat_stamp_duty_, rounding_);
    return;
  }
  fill.fees.stamp_duty = portion(
      fill.amount, order.buys() ? security.stamp_duty.buy : security.stamp_duty.sell, rounding_);
  const TransferFee& transfer = security.transfer_fee;
  fill.fees.transfer_fee =
      std::max(transfer.minimum, portion(fill.amount, transfer.of_value, rounding_) +
                                     worth(fill.shares, transfer.per_share, rounding_));
}

}  // namespace liushui
