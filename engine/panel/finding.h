#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "engine/base/memory.h"
#include "engine/base/symbol.h"
#include "engine/base/time.h"
#include "engine/base/warning_kinds.h"

namespace liushui {

/// What can be amiss in one symbol's bars. Each comment says what a finding's two prices are.
/// It is as wide as the lane beside it, so that a cached finding has no padding.
enum class Flaw : std::uint32_t {  // NOLINT(performance-enum-size)
  /// Sessions with no `preclose` or `factor`. Corporate actions may still cover them.
  kUnrecorded,
  /// The same, in data so short that an ex-date is unlikely.
  kBrieflyUnrecorded,
  /// An action without amounts, or without a price for its rights, and nothing else to go by.
  kIncompleteAction,
  /// An action that pays out more than the last close, and nothing else to go by.
  kRuinousAction,
  /// Ex-dates too frequent to be real.
  kOtherBasis,
  /// One of several known ex-dates in a row that `preclose` does not show.
  kUnshownExDate,
  /// What an action makes of the last close, and what the factor does.
  kFactorDisagrees,
  /// The last close, and the close that is past the limit.
  kMove,
  /// The same among a stock's first bars, which may be those of a new listing.
  kEarlyMove,
  /// The last close and what the factor makes of it, although the price did not follow.
  kFalseFactor,
  /// The same for an action.
  kFalseAction,
  kSubtractive,
  kNotPositive,
  /// The last close, and what it was restated to.
  kReorganisation,
  /// An ex-date that is booked on prices which already allow for it.
  kAdjustedTwice,
  kBarsEnd,
  /// The last bars of such a file, which look like a delisting period that `is_st` cannot show.
  kLastWeeks,
  kFundIncome,
  /// An action that is not booked. It is dated by `first`. What the actions give, and `preclose`.
  kActionSkipped,
  /// An action that was booked during a suspension, and that the next `preclose` contradicts. The
  /// unrounded price that it gave, and `preclose`.
  kActionUndone,
  /// An action says that holders got nothing, so this fall is a loss. The last close, and
  /// `preclose`.
  kLossBooked,
  /// The last close and a `preclose` that belongs to a missing row.
  kRowsMissing,
  /// The last close, and a `preclose` after a gap that may be lost rows or a suspension.
  kHole,
  /// The same after a few sessions. It is taken for an ex-date, unless the actions deny that.
  kShortHole,
  /// The last close, and a `preclose` above it that no action explains.
  kRisingPreclose,
};

/// A flaw in the step into one bar, or into each of a span of bars.
struct Finding {
  Flaw flaw{};
  Lane lane = 0;
  Time first = 0;
  Time last = 0;
  double from = 0;
  double to = 0;

  WarningCode code() const;
  /// Whether it is reported only if it touches a result.
  bool is_watched() const { return is_doubt() || flaw == Flaw::kShortHole; }
  bool is_doubt() const { return kind_of(code()).is_doubt(); }
  /// The figures behind it, for a message. May be empty.
  std::string detail() const;
};

using Findings = Buffer<Finding>;

/// Adds to one symbol's findings, in order of time. Past a hundred, each further one widens
/// the last of its flaw, so that the worst file takes little memory and hides nothing.
void add_finding(Findings& findings, const Finding& finding);

/// Adds the parts of `finding` that lie on `calendar` outside the times from `from` to `until`,
/// which is itself outside.
void add_outside(Findings& findings, Finding finding, Time from, Time until,
                 std::span<const Time> calendar);

}  // namespace liushui
