#include "engine/trading/blotter.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace liushui {
namespace {

/// Whether a later bar of the order's life could lift the obstacle.
bool may_pass(const Order& order, Reason reason) {
  switch (reason) {
    case Reason::kLot:
    case Reason::kNotTradable:
    case Reason::kPosition: return false;
    case Reason::kCash: return order.until_filled;
    default: return true;
  }
}

OrderStatus final_status(const Order& order) {
  if (order.reason == Reason::kNone) return OrderStatus::kFilled;
  if (order.filled > 0) return OrderStatus::kPartial;
  if (order.reason == Reason::kCancelled) return OrderStatus::kCancelled;
  return order.reason == Reason::kExpired ? OrderStatus::kExpired : OrderStatus::kRefused;
}

bool goes_first(const Order& a, const Order& b) {
  if (a.side != b.side) return !a.buys();
  if (a.from_target != b.from_target) return !a.from_target;
  if (!a.from_target) return a.id < b.id;
  if (a.buys() && a.priority != b.priority) return a.priority > b.priority;
  return std::pair(a.lane, a.id) < std::pair(b.lane, b.id);
}

}  // namespace

Blotter::Blotter(Market& market, Ledger& ledger, Journal& journal, const Rules& rules,
                 MemoryBudget& budget)
    : market_(market),
      ledger_(ledger),
      journal_(journal),
      rules_(rules),
      matcher_(market, ledger, rules, budget),
      orders_(&budget),
      spare_(&budget),
      queue_(&budget),
      open_by_lane_(market.lanes(), &budget),
      with_open_orders_(market.lanes(), budget),
      exiting_(market.lanes(), budget),
      order_bytes_(budget) {}

Blotter::Node*& Blotter::list_of(const Order& order) {
  LaneOrders& lists = open_by_lane_[order.lane];
  return order.from_target ? lists.targets : lists.explicit_orders;
}

const Blotter::Entry* Blotter::find(const Order& order) const {
  const auto found =
      std::ranges::lower_bound(orders_, order.id, {}, [](const Entry& entry) { return entry->id; });
  return found != orders_.end() && found->get() == &order ? &*found : nullptr;
}

void Blotter::enqueue(const Node* first) {
  for (const Node* node = first; node != nullptr; node = node->next) queue_.push_back(find(*node));
}

Blotter::Entry Blotter::admit(const Order& order) {
  Entry entry;
  if (spare_.empty()) {
    entry = std::make_shared<Node>();
  } else {
    entry = std::move(spare_.back());
    spare_.pop_back();
  }
  *entry = Node{order};
  entry->id = placed_++;
  entry->placed = market_.now();
  return entry;
}

OrderHandle Blotter::submit(const Order& order) {
  if (order_bytes_.size() < (orders_.size() + 1) * kBytesPerOrder)
    order_bytes_.resize((orders_.size() + 1) * kBytesPerOrder);
  orders_.push_back(admit(order));
  Node* node = orders_.back().get();
  node->next = std::exchange(list_of(order), node);
  if (node->next != nullptr) node->next->previous = node;
  with_open_orders_.insert(order.lane);
  if (order.is_exit) exiting_.insert(order.lane);
  return orders_.back();
}

OrderHandle Blotter::record_unqueued(const Order& order, Reason reason) {
  const Entry entry = admit(order);
  close(*entry, reason);
  if (collects_updates_) updates_.push_back(entry);
  return entry;
}

bool Blotter::fill_now(Order order, double price) {
  const Reason reason = matcher_.match_now(order, price);
  return record_unqueued(order, reason)->status == OrderStatus::kFilled;
}

void Blotter::close(Order& order, Reason reason) {
  const bool is_ending_by_time = reason == Reason::kExpired || reason == Reason::kCancelled;
  if (!is_ending_by_time || order.reason == Reason::kNone) order.reason = reason;
  order.status = final_status(order);
  journal_.add(order);
}

void Blotter::finish(const Entry& order, Reason reason) {
  close(*order, reason);
  ++finished_;
  (order->previous != nullptr ? order->previous->next : list_of(*order)) = order->next;
  if (order->next != nullptr) order->next->previous = order->previous;
  const LaneOrders& left = open_by_lane_[order->lane];
  if (left.explicit_orders == nullptr && left.targets == nullptr) {
    with_open_orders_.erase(order->lane);
  }
  if (order->is_exit) exiting_.erase(order->lane);
  if (collects_updates_) updates_.push_back(order);
}

void Blotter::drop_finished() {
  for (Entry& order : orders_) {
    if (order->is_open()) continue;
    if (order.use_count() == 1) spare_.push_back(std::move(order));
    order = nullptr;
  }
  std::erase(orders_, nullptr);
  finished_ = 0;
}

void Blotter::drop_finished_if_many() {
  if (2 * finished_ > orders_.size()) drop_finished();
}

template <class Visit>
void Blotter::for_open_orders(Lane lane, Visit visit) {
  if (!with_open_orders_.contains(lane)) return;
  queue_.clear();
  enqueue(open_by_lane_[lane].explicit_orders);
  enqueue(open_by_lane_[lane].targets);
  std::ranges::sort(queue_);  // by address, which is as submitted
  for (const Entry* order : queue_) visit(*order);
}

void Blotter::cancel(const OrderHandle& order) {
  const Entry* open = order->is_open() ? find(*order) : nullptr;
  if (open == nullptr) return;
  (*open)->reason = Reason::kNone;
  finish(*open, Reason::kCancelled);
  drop_finished_if_many();
}

void Blotter::cancel_targets(std::optional<Lane> lane) {
  if (lane && !with_open_orders_.contains(*lane)) return;
  queue_.clear();
  if (lane) {
    enqueue(open_by_lane_[*lane].targets);
  } else {
    with_open_orders_.for_each([&](Lane each) { enqueue(open_by_lane_[each].targets); });
  }
  std::ranges::sort(queue_);
  for (const Entry* order : queue_) finish(*order, Reason::kCancelled);
  drop_finished_if_many();
}

std::vector<OrderHandle> Blotter::open_orders(std::optional<Lane> lane) const {
  std::vector<OrderHandle> open;
  if (lane) {
    for (const Node* node : {open_by_lane_[*lane].explicit_orders, open_by_lane_[*lane].targets}) {
      for (; node != nullptr; node = node->next) open.push_back(*find(*node));
    }
  } else {
    for (const Entry& order : orders_) {
      if (order->is_open()) open.push_back(order);
    }
  }
  std::ranges::sort(open, goes_first,
                    [](const OrderHandle& order) -> const Order& { return *order; });
  return open;
}

void Blotter::attempt(const Entry& order) {
  const Shares filled_before = order->filled;
  const Reason reason = matcher_.match(*order);
  order->reason = reason;
  if ((order->filled > 0 && order->remaining() == 0) || !may_pass(*order, reason)) {
    finish(order, reason);
  } else if (collects_updates_ && order->filled > filled_before) {
    updates_.push_back(order);
  }
}

bool Blotter::is_matched_in(Phase phase, const Order& order) const {
  const bool at_close = rules_.fill == FillTiming::kClose && !order.is_priced;
  return order.is_open() && at_close == (phase == Phase::kAfterStrategy);
}

bool Blotter::is_idle_in(Phase phase) const {
  return orders_.empty() || (phase == Phase::kAfterStrategy && rules_.fill != FillTiming::kClose);
}

void Blotter::match(Phase phase) {
  if (is_idle_in(phase)) return;
  queue_.clear();
  // With the sales before the buys, the orders are usually sorted but for a few older exits at the
  // start.
  for (const Side side : {Side::kSell, Side::kBuy}) {
    for (const Entry& order : orders_) {
      if (order->side == side && is_matched_in(phase, *order)) queue_.push_back(&order);
    }
  }
  const auto by_turn = [](const Entry* a, const Entry* b) { return goes_first(**a, **b); };
  auto rest = queue_.end() - (queue_.empty() ? 0 : 1);
  while (rest != queue_.begin() && by_turn(rest[-1], *rest)) --rest;
  std::sort(queue_.begin(), rest, by_turn);
  std::ranges::inplace_merge(queue_.begin(), rest, queue_.end(), by_turn);
  attempt_queue();
  drop_finished();
}

// A holding must be in the CPU's cache before its lots can be prefetched, hence the two steps.
void Blotter::attempt_queue() {
  constexpr std::size_t kStep = 6;
  for (std::size_t i = 0; i < queue_.size() + (2 * kStep); ++i) {
    if (i < queue_.size()) {
      const Lane lane = (*queue_[i])->lane;
      matcher_.prefetch_lane(lane);
      prefetch(&open_by_lane_[lane]);
    }
    if (i >= kStep && i - kStep < queue_.size())
      ledger_.holding((*queue_[i - kStep])->lane).lots.prefetch_oldest();
    if (i >= 2 * kStep) attempt(*queue_[i - (2 * kStep)]);
  }
}

void Blotter::prefetch_submission(Lane lane) const {
  market_.prefetch_rules(lane);
  prefetch(&ledger_.holding(lane));
  prefetch(&open_by_lane_[lane]);
}

void Blotter::rescale(Lane lane, std::int64_t before, std::int64_t after, Shares held_before) {
  for_open_orders(lane, [&](const Entry& order) {
    const Shares held = ledger_.holding(lane).shares;
    if (order->is_exit && held > 0) order->shares = order->filled + held;
    if (order->is_exit || before == after) return;
    const LotRule lot = market_.lot(lane);
    // An illegal size must still be refused, rather than be rounded into a legal one.
    if (!order->has_legal_size(lot, held_before)) return finish(order, Reason::kLot);
    Shares shares = scale_down(order->remaining(), after, before);
    if (order->buys() || !lot.allows_selling(shares, held)) shares = lot.round_down(shares);
    if (shares == 0) return finish(order, Reason::kLot);
    order->shares = order->filled + shares;
  });
}

void Blotter::restate_prices(const ExDate& ex_date) {
  for_open_orders(ex_date.lane, [&](const Entry& order) {
    const Price tick = market_.rules(ex_date.lane).tick;
    for (std::optional<Price>* price : {&order->limit, &order->stop}) {
      if (*price)
        *price =
            std::max(tick, round_to_tick(Price::of(ex_date.restate((*price)->value(), 1)), tick));
    }
  });
}

void Blotter::end_session(Phase phase) {
  if (is_idle_in(phase)) return;
  for (const Entry& order : orders_) {
    if (is_matched_in(phase, *order) && !order->until_filled) finish(order, Reason::kExpired);
  }
  drop_finished();
}

std::vector<OrderHandle> Blotter::take_updates() {
  // An order that filled in part and then ended is reported once.
  std::unordered_set<const Order*> seen;
  std::vector<OrderHandle> updates;
  for (OrderHandle& order : std::exchange(updates_, {})) {
    if (seen.insert(order.get()).second) updates.push_back(std::move(order));
  }
  return updates;
}

void Blotter::end_run() {
  for (const Entry& order : orders_) {
    if (order->is_open()) finish(order, Reason::kExpired);
  }
  drop_finished();
}

}  // namespace liushui
