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
    const auto change = static_cast<double>(leaders_shares_[lane] - held);
    if (change > 0) waiting_.push_back({now, lane, change * scale_, 0});
    if (change < 0) waiting_.push_back({now, lane, 0, -change / static_cast<double>(held)});
  }
}

void Follower::repeat(Context& context, const Move& move) {
  const Lane lane = move.lane;
  const Shares held = context.account().ledger().holding(lane).shares;
  const LotRule lot = context.lot(lane);
  if (move.share_sold == 1) {
    for (const OrderHandle& order : context.orders().open_orders(lane)) context.cancel(order);
    if (held > 0) context.portfolio().exit(lane);
  } else if (move.share_sold > 0) {
    const Shares shares = nearest_lot(lot, static_cast<double>(held) * move.share_sold);
    if (shares > 0) context.order(lane, -std::min(shares, held));
  } else {
    // An exit that is still pending already holds part of what the leader has bought back.
    const bool was_exiting = context.orders().exiting().contains(lane);
    context.orders().cancel_targets(lane);
    const double wanted = move.bought - (was_exiting ? static_cast<double>(held) : 0);
    const Shares shares = nearest_lot(lot, std::abs(wanted));
    if (shares > 0) context.order(lane, wanted > 0 ? shares : -std::min(shares, held));
  }
}

void Follower::on_bar(Context& context) {
  const Stream& stream = context.stream();
  for (const ExDate& ex_date : stream.ex_dates()) {
    for (Move& move : waiting_) {
      if (move.lane == ex_date.lane) move.bought = ex_date.restate(move.bought, -1);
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
