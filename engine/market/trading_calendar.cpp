#include "engine/market/trading_calendar.h"

#include <algorithm>

namespace liushui {

void TradingCalendar::close(Day first, Day last) {
  for (Day day = first; day <= last; ++day) {
    closed_.insert(std::ranges::upper_bound(closed_, day), day);
  }
  // A New Year holiday may start in December, which says nothing of the rest of that year.
  const int january = month_number(last) / 12 * 12;
  first_known_ = std::min(first_known_, first_day_of_month(january));
  last_known_ = std::max(last_known_, first_day_of_month(january + 12) - 1);
}

void TradingCalendar::set_sessions(std::span<const Day> sessions) {
  if (sessions.empty()) return;
  std::erase_if(closed_,
                [&](Day day) { return sessions.front() <= day && day <= sessions.back(); });
  for (Day day = sessions.front(); day < sessions.back(); ++day) {
    if (!std::ranges::binary_search(sessions, day)) closed_.push_back(day);
  }
  std::ranges::sort(closed_);
  first_known_ = std::min(first_known_, sessions.front());
  last_known_ = std::max(last_known_, sessions.back());
}

bool TradingCalendar::is_open(Day day) const {
  return weekday(day) < 5 && !std::ranges::binary_search(closed_, day);
}

int TradingCalendar::sessions_before(Day day) const {
  int sessions = (5 * week_number(day)) + std::min(weekday(day), 5);
  Day previous = kFirstDay;
  for (const Day closed : closed_) {
    if (closed >= day) break;
    if (weekday(closed) < 5 && closed != previous) --sessions;
    previous = closed;
  }
  return sessions;
}

Day TradingCalendar::next_session(Day day) const {
  while (!is_open(++day)) {
  }
  return day;
}

Day TradingCalendar::previous_session(Day day) const {
  while (!is_open(--day)) {
  }
  return day;
}

}  // namespace liushui
