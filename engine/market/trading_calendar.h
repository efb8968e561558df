#pragma once

#include <span>
#include <vector>

#include "engine/base/time.h"

namespace liushui {

/// The days on which the exchanges open. Beyond what is known, every weekday counts.
class TradingCalendar {
 public:
  /// Closes the weekdays from `first` to `last`, and makes their years known.
  void close(Day first, Day last);
  /// Replaces what is known from the first to the last of `sessions`, which ascend.
  void set_sessions(std::span<const Day> sessions);

  bool is_open(Day day) const;
  bool knows(Day day) const { return first_known_ <= day && day <= last_known_; }
  /// Counted from an arbitrary origin, so only differences mean anything.
  int sessions_before(Day day) const;
  Day next_session(Day day) const;
  Day previous_session(Day day) const;

 private:
  std::vector<Day> closed_;  // ascending
  Day first_known_ = kLastDay;
  Day last_known_ = kFirstDay;
};

}  // namespace liushui
