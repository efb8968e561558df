#include "engine/backtest/follower.h"

#include <algorithm>
#include <cmath>

namespace liushui {
namespace {

Shares nearest_lot(LotRule lot, double shares) {
  return lot.round_down(std::llround(std::min(shares, 1e18)) + (lot.step / 2));
}

}  // namespace

void Follower::on_start(Context& context) {
  if (leader_->symbols() != context.account().symbols())
    fail("The stored symbols changed between two runs that must share them. Run again.");
  fills_ = leader_->journal().fills();
  events_ = leader_->journal().events();
  equity_ = leader_->journal().equity();
  next_fill_ = next_event_ = next_equity_ = 0;
  leaders_shares_.assign(context.lanes(), 0);
  scale_ = 1;
  waiting_.clear();
}

void Follower::on_session_start(Context& context) {
  while (next_equity_ < equity_.size() && equity_[next_equity_].time < context.now())
    ++next_equity_;
  const double leaders = next_equity_ == 0 ? 0 : equity_[next_equity_ - 1].total().value();
  if (leaders > 0) scale_ = context.account().equity() / leaders;
}

void Follower::watch_leader(Time now) {
  for (; next_event_ < events_.size() && events_[next_event_].time <= now; ++next_event_)
    leaders_shares_[events_[next_event_].lane] += events_[next_event_].shares;
  std::vector<std::pair<Lane, Shares>> before;
  LaneSet seen(leaders_shares_.size(), *std::pmr::new_delete_resource());
  for (; next_fill_ < fills_.size() && fills_[next_fill_].time <= now; ++next_fill_) {
    const Fill& fill = fills_[next_fill_];
    if (!seen.contains(fill.lane)) before.emplace_back(fill.lane, leaders_shares_[fill.lane]);
    seen.insert(fill.lane);
    leaders_shares_[fill.lane] += fill.side == Side::kBuy ? fill.shares : -fill.shares;
  }
  for (const auto& [lane, held] : before) {
    if (leaders_shares_[lane] != held)
      waiting_.push_back({now, lane, static_cast<double>(leaders_shares_[lane]) * scale_});
  }
}

void Follower::repeat(Context& context, const Move& move) {
  for (const OrderHandle& order : context.orders().open_orders(move.lane)) context.cancel(order);
  const Shares held = context.account().ledger().holding(move.lane).shares;
  if (move.holding == 0) {
    if (held > 0) context.portfolio().exit(move.lane);
    return;
  }
  const double change = move.holding - static_cast<double>(held);
  const Shares shares = nearest_lot(context.lot(move.lane), std::abs(change));
  if (shares > 0) context.order(move.lane, change > 0 ? shares : -std::min(shares, held));
}

void Follower::on_bar(Context& context) {
  const Stream& stream = context.stream();
  for (const ExDate& ex_date : stream.ex_dates()) {
    for (Move& move : waiting_) {
      if (move.lane == ex_date.lane) move.holding = ex_date.restate(move.holding, -1);
    }
  }
  watch_leader(context.now());
  const bool fills_now = context.rules().fill == FillTiming::kClose;
  if (!fills_now && stream.next_row() == stream.end_row()) return;
  const Time fill_time = fills_now ? context.now() : stream.panel().calendar()[stream.next_row()];
  for (auto move = waiting_.rbegin(); move != waiting_.rend() && move->due == kLatest; ++move) {
    if (day_of(move->time) < day_of(fill_time))
      move->due = midnight(day_of(fill_time)) + time_of_day(move->time);
  }
  for (; !waiting_.empty() && waiting_.front().due <= fill_time; waiting_.pop_front())
    repeat(context, waiting_.front());
}

}  // namespace liushui
