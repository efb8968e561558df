#include "engine/strategies/delayed_replay.h"

#include <algorithm>
#include <cmath>

#include "engine/backtest/participant.h"

namespace liushui {
namespace {

Shares nearest_lot(LotRule lot, double shares) {
  return lot.round_down(std::llround(std::min(shares, 1e18)) + (lot.step / 2));
}

}  // namespace

void DelayedReplay::on_start(Context& context) {
  if (original_->symbols() != context.account().symbols())
    fail("The stored symbols changed between two runs that must share them. Run again.");
  fills_ = original_->journal().fills();
  events_ = original_->journal().events();
  equity_ = original_->journal().equity();
  next_fill_ = next_event_ = next_equity_ = 0;
  original_shares_.assign(context.lanes(), 0);
  scale_ = 1;
  waiting_.clear();
}

void DelayedReplay::on_session_start(Context& context) {
  while (next_equity_ < equity_.size() && equity_[next_equity_].time < context.now())
    ++next_equity_;
  const double original_equity = next_equity_ == 0 ? 0 : equity_[next_equity_ - 1].total().value();
  if (original_equity > 0) scale_ = context.account().equity() / original_equity;
}

void DelayedReplay::read_original(Time now) {
  for (; next_event_ < events_.size() && events_[next_event_].time <= now; ++next_event_)
    original_shares_[events_[next_event_].lane] += events_[next_event_].shares;
  std::vector<std::pair<Lane, Shares>> before;
  LaneSet seen(original_shares_.size(), *std::pmr::new_delete_resource());
  for (; next_fill_ < fills_.size() && fills_[next_fill_].time <= now; ++next_fill_) {
    const Fill& fill = fills_[next_fill_];
    if (!seen.contains(fill.lane)) before.emplace_back(fill.lane, original_shares_[fill.lane]);
    seen.insert(fill.lane);
    original_shares_[fill.lane] += fill.side == Side::kBuy ? fill.shares : -fill.shares;
  }
  for (const auto& [lane, held] : before) {
    if (original_shares_[lane] != held)
      waiting_.push_back({now, lane, static_cast<double>(original_shares_[lane]) * scale_});
  }
}

void DelayedReplay::repeat(Context& context, const HoldingChange& change) {
  Participant& participant = Participant::of(context);
  for (const OrderHandle& order : participant.orders().open_orders(change.lane))
    context.cancel(order);
  const Shares held = context.account().ledger().holding(change.lane).shares;
  if (change.holding == 0) {
    if (held > 0) participant.portfolio().exit(change.lane);
    return;
  }
  const double difference = change.holding - static_cast<double>(held);
  const Shares shares = nearest_lot(participant.market().lot(change.lane), std::abs(difference));
  if (shares > 0) context.order(change.lane, difference > 0 ? shares : -std::min(shares, held));
}

void DelayedReplay::on_bar(Context& context) {
  Participant& participant = Participant::of(context);
  const Stream& stream = participant.stream();
  for (const ExDate& ex_date : stream.ex_dates()) {
    for (HoldingChange& change : waiting_) {
      if (change.lane == ex_date.lane) change.holding = ex_date.restate(change.holding, -1);
    }
  }
  read_original(context.now());
  const bool fills_now = participant.rules().fill == FillTiming::kClose;
  if (!fills_now && stream.next_row() == stream.end_row()) return;
  const Time fill_time = fills_now ? context.now() : stream.panel().calendar()[stream.next_row()];
  for (auto change = waiting_.rbegin(); change != waiting_.rend() && change->due == kLatest;
       ++change) {
    if (day_of(change->time) < day_of(fill_time))
      change->due = midnight(day_of(fill_time)) + time_of_day(change->time);
  }
  for (; !waiting_.empty() && waiting_.front().due <= fill_time; waiting_.pop_front())
    repeat(context, waiting_.front());
}

}  // namespace liushui
