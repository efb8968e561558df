#pragma once

// The hours of a session, as seconds after midnight. The afternoon ends at `kMarketClose`.

#include <algorithm>

#include "engine/base/time.h"

namespace liushui {

inline constexpr Time kMinute = 60;
inline constexpr Time kMorningOpen = ((9 * 60) + 30) * kMinute;
inline constexpr Time kMorningClose = ((11 * 60) + 30) * kMinute;
inline constexpr Time kAfternoonOpen = Time{13} * 60 * kMinute;

inline constexpr int kMorningMinutes = (kMorningClose - kMorningOpen) / kMinute;
inline constexpr int kSessionMinutes =
    kMorningMinutes + ((kMarketClose - kAfternoonOpen) / kMinute);

/// A minute bar is stamped within these hours, which leave room for the opening auction and for
/// after-hours trading. Any other stamp shows a wrong time zone or period.
inline constexpr Time kEarliestStamp = Time{9} * 60 * kMinute;
inline constexpr Time kLatestStamp = Time{16} * 60 * kMinute;

/// No bar is dated outside these times. A number that was taken for a timestamp falls before them.
inline constexpr Time kEarliestBar = midnight(1);
inline constexpr Time kLatestBar = midnight(84'006);  // 2200-01-01

/// The minute of its session, from 1 to 240, that a stamp ends or falls in. The opening auction
/// joins the first, the lunch break the morning's last, and after-hours trading the day's last.
constexpr int trading_minute(Time stamp) {
  const Time clock = time_of_day(stamp) + kMinute - 1;
  const Time morning = std::clamp<Time>((clock - kMorningOpen) / kMinute, 1, kMorningMinutes);
  const Time afternoon =
      std::clamp<Time>((clock - kAfternoonOpen) / kMinute, 0, kSessionMinutes - kMorningMinutes);
  return static_cast<int>(morning + afternoon);
}

/// When the bar of `minutes` trading minutes that holds `stamp` ends. `minutes` is positive.
constexpr Time end_of_bar(Time stamp, int minutes) {
  const int elapsed = (trading_minute(stamp) + minutes - 1) / minutes * minutes;
  const Time lunch = elapsed > kMorningMinutes ? kAfternoonOpen - kMorningClose : 0;
  return midnight(day_of(stamp)) + kMorningOpen + (elapsed * kMinute) + lunch;
}

}  // namespace liushui
