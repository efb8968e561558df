#include "engine/backtest/strategy.h"

namespace liushui {

void Context::play(Stream& stream, std::span<const Seat> seats, const Checkpoint& checkpoint) {
  const auto leave = [](const std::span<const Seat>* all) {
    for (const Seat& seat : *all) seat.strategy->on_leave();
  };
  const std::unique_ptr<const std::span<const Seat>, decltype(leave)> leaving(&seats, leave);
  const std::span<const Time> times = stream.panel().calendar().first(stream.end_row());
  for (const auto& [context, strategy] : seats) context->start(*strategy);
  for (std::size_t row = stream.first_row(); row < times.size(); ++row) {
    checkpoint();
    const Day day = day_of(times[row]);
    if (row == stream.first_row() || day != day_of(times[row - 1])) {
      for (const auto& [context, strategy] : seats) context->open_session(*strategy, day);
    }
    stream.advance();
    const bool ends_session = row + 1 == times.size() || day_of(times[row + 1]) != day;
    for (const auto& [context, strategy] : seats)
      context->play_bar(*strategy, times[row], ends_session);
  }
  for (const auto& [context, strategy] : seats) context->finish(*strategy);
}

void Context::start(Strategy& strategy) {
  if (strategy.watches_orders()) orders_.collect_updates();
  if (account_->journal_.keeps_records()) spill_on_second_thread();
  warn_about_run();
  stream_.source().add_warnings(account_->warnings_);
  strategy.on_start(*this);
}

void Context::open_session(Strategy& strategy, Day day) {
  const Time last_bar = time_of_day(now());
  if (asks_for_last_bars_ && last_bar > 0 && last_bar < kMarketClose) {
    account_->warnings_.add(WarningCode::kNoClosingBar, {}, now());
  }
  market_.await_session(day);
  account_->ledger_.unlock_all();
  strategy.on_session_start(*this);
  notify(strategy);
}

void Context::play_bar(Strategy& strategy, Time time, bool ends_session) {
  market_.see_bar(time);
  doubts_.open_bar([this](Lane lane) { return account_->holds(lane); });
  account_->ledger_.reprice();
  registrar_.open_bar();
  orders_.match(OrderBook::Phase::kBeforeStrategy);
  // This was their last chance, and the strategy should know that before it decides again.
  if (ends_session) orders_.end_session(OrderBook::Phase::kBeforeStrategy);
  notify(strategy);

  strategy.on_bar(*this);
  orders_.match(OrderBook::Phase::kAfterStrategy);
  if (ends_session) orders_.end_session(OrderBook::Phase::kAfterStrategy);
  notify(strategy);

  market_.missed().for_each([this](Lane lane) { doubts_.miss(lane); });
  if (market_.dataset().verbatim) {
    account_->ledger_.record(time);
  } else if (ends_session) {
    account_->ledger_.record(midnight(day_of(time)));
  }
}

void Context::notify(Strategy& strategy) {
  constexpr int kMostRounds = 1000;
  if (!orders_.has_updates()) return;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::vector<OrderHandle> updates = orders_.take_updates();
    if (updates.empty()) return;
    for (const OrderHandle& order : updates) strategy.on_order(*this, order);
  }
  fail("on_order keeps answering orders that end at once with new ones, on ", format_time(now()),
       ". Check the order's status before ordering again.");
}

void Context::dismiss(Strategy& strategy) {
  has_ended_ = true;
  strategy.on_finish(*this);
  has_ended_ = false;
  strategy.on_leave();
}

void Context::finish(Strategy& strategy) {
  strategy.after_last_bar(*this);
  doubts_.finish([this](Lane lane) {
    return account_->holds(lane) || orders_.with_open_orders().contains(lane);
  });
  has_ended_ = true;
  orders_.end_run();
  account_->ledger_.held().for_each([&](Lane lane) {
    if (market_.traded(lane)) return;
    account_->warnings_.add(WarningCode::kStaleHolding, market_.symbol(lane));
  });
  stream_.source().add_caveats(account_->warnings_);
  account_->warnings_.refuse_doubts(market_.dataset().accepted);
  strategy.on_finish(*this);
  account_->journal_.spool().settle();
  if (account_->journal_.keeps_records()) account_->stats_ = stream_.stats();
  account_->data_fingerprint_ = stream_.panel().fingerprint().hex();
}

void Context::spill_on_second_thread() {
  MemoryBudget& budget = *account_->budget_;
  const std::size_t spare =
      budget.available() - std::min(budget.available(), stream_.panel().shuffle_bytes());
  if (stream_.threads() > 1 && spare > 16 * kMegabyte)
    account_->journal_.spool().write_behind(512 * kKilobyte, budget);
}

void Context::warn_about_run() {
  const Dataset& dataset = market_.dataset();
  if (dataset.prices != Prices::kRaw && !dataset.verbatim) {
    warn(WarningCode::kAdjustedPrices);
  }
  const bool has_limits =
      dataset.prices != Prices::kAdjusted && stream_.panel().has_field("up_limit");
  if (rules_.volume_limit && dataset.prices != Prices::kRaw &&
      !stream_.panel().has_field("amount")) {
    warn(WarningCode::kUnadjustedVolume);
  }
  if (rules_.price_limits && !stream_.panel().has_field("is_st") && !has_limits &&
      market_.has_stocks()) {
    warn(WarningCode::kNoStColumn);
  }
}

}  // namespace liushui
