#pragma once

#include <span>
#include <utility>
#include <vector>

#include "engine/base/time.h"

namespace liushui {

/// The days on which the exchanges open. Beyond what is known, every weekday counts.
class TradingCalendar {
 public:
  /// Closes the weekdays from `first` to `last`, which makes a year known once it has
  /// all its holidays.
  void close(Day first, Day last);
  /// Replaces what is known from the first to the last of `sessions`, which ascend.
  void set_sessions(std::span<const Day> sessions);

  bool is_open(Day day) const;
  bool knows(Day day) const;
  /// Counted from an arbitrary origin, so only differences mean anything.
  int sessions_before(Day day) const;
  Day next_session(Day day) const;
  Day previous_session(Day day) const;

 private:
  bool has_every_holiday(int january) const;

  std::vector<Day> closed_;  // distinct weekdays, ascending
  /// The first and last day of each span whose closures are all here.
  std::vector<std::pair<Day, Day>> known_;
};

}  // namespace liushui
