#pragma once

// The steps of a cross-section's rank that vectorize.

#include "engine/kernels/lane_kernels.h"
#include "engine/kernels/lanes/arithmetic.h"

namespace liushui::LIUSHUI_LANES {

/// Chooses each value's bucket on an S-shaped curve, so that outliers do not crowd the rest
/// together. Each step keeps the values' order, however it rounds.
inline void choose_buckets(const double* values, const BucketCurve& curve, std::uint32_t* buckets,
                           std::size_t count) {
  const double centre = curve.centre;
  const double width = curve.width;
  const double half = (curve.buckets - 1) * 0.5;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double offset = values[i] - centre;
    const double from_end = half * (width / (width + fabs(offset)));
    const double place = offset < 0 ? from_end : (2 * half) - from_end;
    buckets[i] = static_cast<std::uint32_t>(static_cast<std::int32_t>(place));
  }
}

/// Moves a value's rank by half a place for each of its `Reach` neighbours on each side that is out
/// of order with it, and if `CountsTies`, for each that equals it.
template <int Reach, bool CountsTies>
double moved(const double* value, double rank) {
  if constexpr (Reach == 0) {
    return rank;
  } else {
    const double earlier = value[-Reach];
    const double later = value[Reach];
    rank += (CountsTies ? later <= *value : later < *value) ? 0.5 : 0;
    rank -= (CountsTies ? earlier >= *value : earlier > *value) ? 0.5 : 0;
    return moved<Reach - 1, CountsTies>(value, rank);
  }
}

/// Ranks in separate loops: in one loop, the compiler would relate the two comparisons, and make
/// far slower code.
LIUSHUI_INLINE_CALLS inline void rank_nearly_sorted(const double* values, double* ranks,
                                                    std::size_t count) {
  const auto size = static_cast<std::int32_t>(count);
#pragma omp simd
  for (std::int32_t i = 0; i < size; ++i) ranks[i] = moved<kRankReach, false>(values + i, i + 1);
#pragma omp simd
  for (std::int32_t i = 0; i < size; ++i)
    ranks[i] = moved<kRankReach, true>(values + i, ranks[i]) / size;
}

}  // namespace liushui::LIUSHUI_LANES
