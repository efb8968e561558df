#include "engine/backtest/simulation.h"

#include <cassert>

namespace liushui {

Simulation::Simulation(Stream& stream, const Rules& rules)
    : stream_(stream), rules_(rules), times_(stream.panel().calendar().first(stream.end_row())) {}

Simulation::~Simulation() {
  for (const Participant& participant : participants_) participant.strategy_.on_leave();
}

Participant& Simulation::add(Strategy& strategy, std::shared_ptr<Account> account) {
  assert(state_ == State::kNotStarted);
  return participants_.emplace_back(stream_, strategy, std::move(account), rules_);
}

void Simulation::start() {
  assert(state_ == State::kNotStarted);
  for (Participant& participant : participants_) participant.start();
  state_ = State::kBetweenSessions;
}

void Simulation::open_session(Day day) {
  assert(state_ == State::kAfterLastBar ||
         (state_ == State::kBetweenSessions && day == day_of(times_[stream_.next_row()])));
  for (Participant& participant : participants_) participant.open_session(day);
  if (state_ == State::kBetweenSessions) state_ = State::kInSession;
}

void Simulation::step() {
  assert(state_ == State::kInSession);
  const std::size_t row = stream_.next_row();
  const bool is_last = row + 1 == times_.size();
  const bool ends_session = is_last || day_of(times_[row + 1]) != day_of(times_[row]);
  stream_.advance();
  for (Participant& participant : participants_) participant.run_bar(times_[row], ends_session);
  if (ends_session) state_ = is_last ? State::kAfterLastBar : State::kBetweenSessions;
}

void Simulation::run_bars(const CancelPoint& cancel_point) {
  while (state_ != State::kAfterLastBar) {
    cancel_point();
    if (state_ == State::kBetweenSessions) open_session(day_of(times_[stream_.next_row()]));
    step();
  }
}

void Simulation::finish() {
  assert(state_ == State::kAfterLastBar);
  for (Participant& participant : participants_) participant.finish();
  state_ = State::kFinished;
}

void Simulation::run(const CancelPoint& cancel_point) {
  start();
  run_bars(cancel_point);
  finish();
}

}  // namespace liushui
