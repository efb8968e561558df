#include "engine/strategies/signals.h"

#include "engine/backtest/participant.h"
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
  Participant& participant = Participant::of(context);
  entry_ = participant.find_numbers({options_.entry});
  exit_ = participant.find_numbers({options_.exit});
  if (!options_.priority.empty()) priority_ = participant.find_numbers({options_.priority});
}

LaneSet Signals::lanes_where(Participant& participant, Context::Series condition) {
  LaneSet lanes(participant.stream().lanes(), *std::pmr::new_delete_resource());
  participant.stream().kernels().true_lanes(participant.values(condition).data(),
                                            lanes.words().data(), participant.stream().lanes());
  return lanes;
}

void Signals::enter(Participant& participant, Lane lane) const {
  double priority = priority_ ? participant.values(*priority_)[lane] : 0;
  if (std::isnan(priority)) priority = -std::numeric_limits<double>::infinity();
  participant.portfolio().buy_amount(lane, Money::of(options_.amount), priority);
}

void Signals::on_bar(Context& context) {
  Participant& participant = Participant::of(context);
  LaneSet entering = lanes_where(participant, entry_);
  LaneSet leaving = lanes_where(participant, exit_);
  if (TargetObserver* observer = participant.observer()) observer->note_signals(entering, leaving);
  Blotter& orders = participant.orders();
  for (std::size_t i = 0; i < entering.words().size(); ++i) {
    const std::uint64_t engaged =
        participant.account().ledger().held().words()[i] | orders.with_open_orders().words()[i];
    entering.words()[i] &= ~engaged & ~leaving.words()[i];
    leaving.words()[i] &= engaged & ~orders.exiting().words()[i];
  }
  for (const LaneSet* lanes : {&leaving, &entering})
    lanes->for_each([&](Lane lane) { orders.prefetch_submission(lane); });
  leaving.for_each([&](Lane lane) {
    orders.cancel_targets(lane);
    if (participant.account().holds(lane)) participant.portfolio().exit(lane);
  });
  entering.for_each([&](Lane lane) {
    // A table can make the condition true for a symbol that has no bar.
    if (participant.market().traded(lane)) enter(participant, lane);
  });
}

void Signals::on_finish(Context& context) {
  Participant& participant = Participant::of(context);
  if (participant.orders().placed() == 0) participant.warn(WarningCode::kNeverEntered);
}

}  // namespace liushui
