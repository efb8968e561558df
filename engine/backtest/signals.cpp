#include "engine/backtest/signals.h"

#include "engine/backtest/unfilled_orders.h"
#include "engine/base/nan.h"

namespace liushui {

Signals::Signals(SignalsOptions options) : options_(std::move(options)) {
  if (!(options_.amount > 0 && options_.amount < 9e12)) {
    fail("Signals' amount is ", options_.amount,
         ", but must be a positive number of yuan below 9 trillion.");
  }
}

std::vector<Query> Signals::queries() const {
  std::vector<Query> queries{{options_.entry}, {options_.exit}};
  if (!options_.priority.empty()) queries.push_back({options_.priority});
  return queries;
}

void Signals::on_start(Context& context) {
  entry_ = context.find_numbers({options_.entry});
  exit_ = context.find_numbers({options_.exit});
  if (!options_.priority.empty()) priority_ = context.find_numbers({options_.priority});
}

LaneSet Signals::lanes_where(Context& context, Context::Series condition) {
  LaneSet lanes(context.lanes(), *std::pmr::new_delete_resource());
  context.stream().kernels().true_lanes(context.values(condition).data(), lanes.words().data(),
                                        context.lanes());
  return lanes;
}

void Signals::enter(Context& context, Lane lane) const {
  double priority = priority_ ? context.values(*priority_)[lane] : 0;
  if (std::isnan(priority)) priority = -std::numeric_limits<double>::infinity();
  context.portfolio().buy_amount(lane, Money::of(options_.amount), priority);
}

void Signals::on_bar(Context& context) {
  LaneSet entering = lanes_where(context, entry_);
  LaneSet leaving = lanes_where(context, exit_);
  if (auto* unfilled = context.unfilled_orders()) unfilled->note_signals(entering, leaving);
  OrderBook& orders = context.orders();
  for (std::size_t i = 0; i < entering.words().size(); ++i) {
    const std::uint64_t engaged =
        context.account().ledger().held().words()[i] | orders.with_open_orders().words()[i];
    entering.words()[i] &= ~engaged & ~leaving.words()[i];
    leaving.words()[i] &= engaged & ~orders.exiting().words()[i];
  }
  for (const LaneSet* lanes : {&leaving, &entering})
    lanes->for_each([&](Lane lane) { orders.prefetch_submission(lane); });
  leaving.for_each([&](Lane lane) {
    orders.cancel_targets(lane);
    if (context.account().holds(lane)) context.portfolio().exit(lane);
  });
  entering.for_each([&](Lane lane) {
    // A table's value lasts while its symbol has no bar.
    if (context.traded(lane)) enter(context, lane);
  });
}

void Signals::on_finish(Context& context) {
  if (context.orders().placed() == 0) context.warn(WarningCode::kNeverEntered);
}

}  // namespace liushui
