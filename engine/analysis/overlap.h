#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Figures of successive holding periods, of which up to `overlap` are open at once.
// A NaN is a period that has no figure.

namespace liushui {

/// The mean over its standard error, which takes in every covariance that the overlap can cause
/// (Hansen and Hodrick) and is never less than that of independent figures. NaN for fewer than
/// five times `overlap` figures, or if they are all the same.
double overlapping_t(std::span<const double> figures, std::size_t overlap);

/// What one yuan is worth as each period ends, when it is split into `overlap` parts that take the
/// periods in turn. A part that loses everything stays at nothing.
std::vector<double> staggered_growth(std::span<const double> returns, std::size_t overlap);

}  // namespace liushui
