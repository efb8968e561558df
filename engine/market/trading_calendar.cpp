#include "engine/market/trading_calendar.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>

namespace liushui {
namespace {

/// A public holiday closes at least so many weekdays within `days` days of a date.
struct Holiday {
  int month;
  int day;
  int days;
  int least_closed;
  bool is_from_2008;
};

constexpr Day kNewYear2008 = 13'879;

// The Mid-Autumn Festival is left out, because in some years it is part of National Day's week.
constexpr std::array<Holiday, 6> kHolidays{{
    {1, -1, 5, 1, false},   // New Year, which may be taken from 30 December
    {1, 15, 45, 4, false},  // Spring Festival
    {4, 2, 6, 1, true},     // Qingming
    {4, 29, 9, 1, false},   // Labour Day
    {5, 25, 35, 1, true},   // Dragon Boat Festival
    {9, 28, 11, 4, false},  // National Day
}};

}  // namespace

void TradingCalendar::close(Day first, Day last) {
  for (Day day = first; day <= last; ++day) {
    if (is_open(day)) closed_.insert(std::ranges::upper_bound(closed_, day), day);
  }
  for (int january = month_number(first) / 12 * 12; january <= month_number(last); january += 12) {
    const std::pair year(first_day_of_month(january), first_day_of_month(january + 12) - 1);
    if (std::ranges::count(known_, year) == 0 && has_every_holiday(january)) known_.push_back(year);
  }
}

bool TradingCalendar::has_every_holiday(int january) const {
  const Day new_year = first_day_of_month(january);
  return std::ranges::all_of(kHolidays, [&](const Holiday& holiday) {
    const Day first = first_day_of_month(january + holiday.month - 1) + holiday.day - 1;
    int closed = 0;
    for (Day day = first; day < first + holiday.days; ++day) {
      if (weekday(day) < 5 && !is_open(day)) ++closed;
    }
    return closed >= holiday.least_closed || (holiday.is_from_2008 && new_year < kNewYear2008);
  });
}

bool TradingCalendar::knows(Day day) const {
  return std::ranges::any_of(
      known_, [day](const auto& span) { return span.first <= day && day <= span.second; });
}

void TradingCalendar::set_sessions(std::span<const Day> sessions) {
  if (sessions.empty()) return;
  const auto is_replaced = [&](Day day) {
    return sessions.front() <= day && day <= sessions.back();
  };
  std::erase_if(closed_, is_replaced);
  std::erase_if(open_weekends_, is_replaced);
  std::ranges::copy_if(sessions, std::back_inserter(open_weekends_),
                       [](Day day) { return weekday(day) >= 5; });
  std::ranges::sort(open_weekends_);
  for (Day day = sessions.front(); day < sessions.back(); ++day) {
    if (weekday(day) < 5 && !std::ranges::binary_search(sessions, day)) closed_.push_back(day);
  }
  std::ranges::sort(closed_);
  known_.emplace_back(sessions.front(), sessions.back());
}

bool TradingCalendar::is_open(Day day) const {
  return weekday(day) < 5 && !std::ranges::binary_search(closed_, day);
}

int TradingCalendar::sessions_before(Day day) const {
  const auto closed = std::ranges::lower_bound(closed_, day) - closed_.begin();
  return (5 * week_number(day)) + std::min(weekday(day), 5) - static_cast<int>(closed);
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

std::vector<Day> TradingCalendar::sessions(Day first, Day last) const {
  std::vector<Day> days;
  for (Day day = first; day <= last; ++day) {
    if (is_open(day) || std::ranges::binary_search(open_weekends_, day)) days.push_back(day);
  }
  return days;
}

std::vector<Day> TradingCalendar::known_sessions() const {
  if (known_.empty()) return {};
  std::vector<Day> days = sessions(std::ranges::min(std::views::keys(known_)),
                                   std::ranges::max(std::views::values(known_)));
  std::erase_if(days, [this](Day day) { return !knows(day); });
  return days;
}

}  // namespace liushui
