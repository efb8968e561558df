#pragma once

#include <span>
#include <vector>

namespace liushui {

double mean(std::span<const double> values);
/// The sample covariance. NaN for fewer than two values.
double covariance(std::span<const double> a, std::span<const double> b);
double deviation(std::span<const double> values);
/// The returns from each level to the next: one fewer than there are levels.
std::vector<double> returns_of(std::span<const double> levels);

}  // namespace liushui
