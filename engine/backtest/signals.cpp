#include "engine/backtest/signals.h"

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
  entry_ = context.find({options_.entry});
  exit_ = context.find({options_.exit});
  if (!options_.priority.empty()) priority_ = context.find({options_.priority});
  latest_.assign(context.lanes(), nullptr);
}

void Signals::leave(Context& context, Lane lane) {
  if (context.has_open_order(lane)) {
    if (latest_[lane]->is_exit) return;
    context.cancel(latest_[lane]);
  }
  if (context.account().holds(lane)) latest_[lane] = context.portfolio().exit(lane);
}

void Signals::enter(Context& context, Lane lane) {
  double priority = priority_ ? context.values(*priority_)[lane] : 0;
  if (std::isnan(priority)) priority = -std::numeric_limits<double>::infinity();
  latest_[lane] = context.portfolio().buy_amount(lane, Money::of(options_.amount), priority);
}

void Signals::on_bar(Context& context) {
  const std::span<const double> entries = context.values(entry_);
  const std::span<const double> exits = context.values(exit_);
  const Account& account = context.account();
  // Counted rather than branched on: the conditions are unpredictable, but seldom call for an
  // order.
  const auto is_engaged = [&](Lane lane) {
    return int{account.holds(lane)} | int{context.has_open_order(lane)};
  };
  for (Lane lane = 0; lane < exits.size(); ++lane) {
    if ((is_engaged(lane) & int{is_true(exits[lane])}) != 0) leave(context, lane);
  }
  for (Lane lane = 0; lane < entries.size(); ++lane) {
    if (int{is_true(entries[lane])} > (is_engaged(lane) | int{is_true(exits[lane])}))
      enter(context, lane);
  }
}

}  // namespace liushui
