#include "engine/backtest/succession.h"

#include <algorithm>

namespace liushui {

Succession::Succession(std::vector<Term> terms) : terms_(std::move(terms)) {
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    if (i > 0 && terms_[i].from <= terms_[i - 1].from) {
      fail("Strategies must take over on ascending dates, but ", format_day(terms_[i].from),
           " follows ", format_day(terms_[i - 1].from), ".");
    }
    scopes_.push_back(std::make_shared<const Indicators>(terms_[i].strategy->indicators()));
  }
}

std::vector<Query> Succession::queries() const {
  std::vector<Query> all;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    std::vector<Query> own = terms_[i].strategy->queries();
    if (own.empty()) {  // it may ask for any of them
      for (const auto& entry : *scopes_[i]) own.push_back({entry.first});
    }
    for (Query& query : own) {
      query.scope = scopes_[i];
      all.push_back(std::move(query));
    }
  }
  return all;
}

bool Succession::watches_orders() const {
  return std::ranges::any_of(terms_,
                             [](const Term& term) { return term.strategy->watches_orders(); });
}

void Succession::on_start(Context& /*context*/) {
  terms_begun_ = 0;
  current_ = nullptr;
}

void Succession::on_session_start(Context& context) {
  const std::size_t before = terms_begun_;
  while (terms_begun_ < terms_.size() && terms_[terms_begun_].from <= day_of(context.now()))
    ++terms_begun_;
  if (terms_begun_ > before) hand_over(context, terms_begun_ - 1);
  if (current_ != nullptr) current_->on_session_start(context);
}

void Succession::hand_over(Context& context, std::size_t term) {
  if (current_ != nullptr) context.dismiss(*current_);
  current_ = terms_[term].strategy.get();
  first_own_order_ = context.orders().placed();
  has_decided_ = false;
  context.set_scope(scopes_[term]);
  current_->on_start(context);
}

// Nobody is left who would ever cancel them.
void Succession::cancel_inherited_orders(Context& context) const {
  for (const OrderHandle& order : context.orders().open_orders()) {
    if (order->id < first_own_order_ && order->until_filled && !order->is_exit)
      context.cancel(order);
  }
}

void Succession::on_bar(Context& context) {
  if (current_ == nullptr) return;
  if (!std::exchange(has_decided_, true)) cancel_inherited_orders(context);
  current_->on_bar(context);
}

void Succession::on_order(Context& context, const OrderHandle& order) {
  if (order->id >= first_own_order_ && current_->watches_orders())
    current_->on_order(context, order);
}

void Succession::on_finish(Context& context) {
  if (current_ != nullptr) current_->on_finish(context);
}

void Succession::on_leave() noexcept {
  if (current_ != nullptr) current_->on_leave();
}

}  // namespace liushui
