#pragma once

// How short bars add up to a longer one. Resampling and `daily()` both follow this.

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/nan.h"
#include "engine/base/time.h"

namespace liushui {

enum class FoldRule : std::uint8_t {
  /// The open, high and low come from the bars that traded, if any did: a bar without a trade
  /// only repeats an older price, which must not widen the range.
  kOpen,
  kHigh,
  kLow,
  /// The value of the first bar that has a close, even if that value is blank.
  kFirstBar,
  kLast,
  kSum,
  kMaximum,
  kVolumeWeighted,
};

/// The rule for a standard field. Empty for a field whose meaning is not known.
std::optional<FoldRule> fold_rule_of(std::string_view field);

constexpr bool depends_on_volume(FoldRule rule) {
  return rule == FoldRule::kOpen || rule == FoldRule::kHigh || rule == FoldRule::kLow ||
         rule == FoldRule::kVolumeWeighted;
}

/// The last close and the total volume of some bars. Each is NaN until a bar has one.
struct FoldTotals {
  double close = kNaN;
  double volume = kNaN;
};

/// Adds one bar's `value` to `so_far`, which starts as NaN. `volume` is that bar's, and `earlier`
/// covers the bars before it. Blank values are passed over.
inline double fold_bar(FoldRule rule, double so_far, double value, double volume,
                       FoldTotals earlier) {
  if (rule == FoldRule::kOpen || rule == FoldRule::kHigh || rule == FoldRule::kLow) {
    if (earlier.volume > 0 && !(volume > 0)) return so_far;
    if (volume > 0 && !(earlier.volume > 0)) so_far = kNaN;
  }
  if (rule == FoldRule::kFirstBar) return std::isnan(earlier.close) ? value : so_far;
  if (rule == FoldRule::kVolumeWeighted) value *= volume;
  // Some vendors write 0 for an open that they do not know.
  if (std::isnan(value) || (rule == FoldRule::kOpen && value == 0)) return so_far;
  if (std::isnan(so_far)) return value;
  switch (rule) {
    case FoldRule::kOpen: return so_far;
    case FoldRule::kHigh:
    case FoldRule::kMaximum: return value > so_far ? value : so_far;
    case FoldRule::kLow: return value < so_far ? value : so_far;
    case FoldRule::kSum:
    case FoldRule::kVolumeWeighted: return so_far + value;
    default: return value;
  }
}

/// The longer bar's value, from what `fold_bar` last gave and the totals of all its bars.
inline double finish_fold(FoldRule rule, double so_far, FoldTotals totals) {
  switch (rule) {
    case FoldRule::kHigh: return std::fmax(so_far, totals.close);
    case FoldRule::kLow: return std::fmin(so_far, totals.close);
    case FoldRule::kVolumeWeighted: return so_far / totals.volume;
    default: return so_far;
  }
}

/// One symbol's bars, in order. All the spans have one length.
struct BarsToFold {
  /// When the longer bar that holds each bar ends.
  std::span<const Time> ends;
  std::span<const double> close;
  std::span<const double> volume;
};

/// Folds one field of `bars`, giving a value for each distinct end.
std::vector<double> fold_field(const BarsToFold& bars, FoldRule rule,
                               std::span<const double> values);

}  // namespace liushui
