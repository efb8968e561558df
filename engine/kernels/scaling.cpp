#include "engine/kernels/scaling.h"

#include <cmath>
#include <utility>

#include "engine/kernels/lanes/arithmetic.h"

namespace liushui {

Restatement::Restatement(const ExDate& ex_date, Scaling scaling) : shifts_(scaling.shift != 0) {
  constexpr double kLargestSafePower = 16;
  const double size = std::abs(scaling.power);
  if (shifts_) {
    out_ = scaling.shift * scalar::logarithm(ex_date.before);
    in_ = scaling.shift * scalar::logarithm(ex_date.after);
  } else if (size == 1) {
    out_ = ex_date.before;
    in_ = ex_date.after;
  } else if (size <= kLargestSafePower) {
    out_ = scalar::power(ex_date.before, size);
    in_ = scalar::power(ex_date.after, size);
  } else {
    in_ = scalar::power(ex_date.after / ex_date.before, size);
  }
  if (scaling.power < 0) std::swap(out_, in_);
}

double Restatement::operator()(double value) const {
  return scalar::finite_or_nan(shifts_ ? value - out_ + in_ : value / out_ * in_);
}

}  // namespace liushui
