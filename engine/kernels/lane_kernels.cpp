// Built once for each instruction set, with LIUSHUI_KERNELS naming the table. Everything else has
// internal linkage, so no wide instruction can leak into code that every CPU runs.

#include "engine/kernels/lane_kernels.h"

#include <math.h>  // NOLINT(modernize-deprecated-headers): sqrt as a C function, not inline C++

#include "engine/kernels/two_sum.h"

namespace liushui {
namespace {

constexpr double kNan = NAN;

// NOLINTBEGIN(misc-redundant-expression): the NaN tests that vectorize everywhere
bool is_number(double x) { return x == x; }
bool is_finite(double x) { return x - x == 0; }
// NOLINTEND(misc-redundant-expression)
double finite_or_nan(double x) { return is_finite(x) ? x : kNan; }
double zero_if_nan(double x) { return is_number(x) ? x : 0; }

bool is_nan(double x) { return !is_number(x); }
bool is_true(double x) { return fabs(x) > 0; }

double truth(bool value, double a, double b) {
  const double result = value ? 1 : 0;
  const double unless_a = is_number(a) ? result : kNan;
  return is_number(b) ? unless_a : kNan;
}

double negate(double x) { return 0 - x; }
double logical_not(double x) { return truth(x == 0, x, x); }
double add(double a, double b) { return finite_or_nan(a + b); }
double subtract(double a, double b) { return finite_or_nan(a - b); }
double multiply(double a, double b) { return finite_or_nan(a * b); }
double divide(double a, double b) { return finite_or_nan(a / b); }
double less(double a, double b) { return truth(a < b, a, b); }
double less_equal(double a, double b) { return truth(a <= b, a, b); }
double greater(double a, double b) { return truth(a > b, a, b); }
double greater_equal(double a, double b) { return truth(a >= b, a, b); }
double equal(double a, double b) { return truth(a == b, a, b); }
double not_equal(double a, double b) { return truth(a != b, a, b); }
double logical_and(double a, double b) { return truth((a == 0 ? a : b) != 0, a, b); }
double logical_or(double a, double b) { return truth((a == 0 ? b : a) != 0, a, b); }
double only_if(double a, double b) { return zero_if_nan(b) != 0 ? a : kNan; }

template <double (*Operation)(double)>
void each(const double* __restrict x, double* __restrict out, std::size_t lanes) {
  for (std::size_t i = 0; i < lanes; ++i) out[i] = Operation(x[i]);
}

template <double (*Operation)(double, double)>
void each_pair(const double* __restrict a, const double* __restrict b, double* __restrict out,
               std::size_t lanes) {
  for (std::size_t i = 0; i < lanes; ++i) out[i] = Operation(a[i], b[i]);
}

template <bool (*Test)(double)>
void mask(const double* x, std::uint64_t* words, std::size_t lanes) {
  for (std::size_t first = 0; first < lanes; first += 64) {
    const std::size_t count = lanes - first < 64 ? lanes - first : 64;
    std::uint64_t word = 0;
    for (std::uint64_t i = 0; i < count; ++i)
      word |= static_cast<std::uint64_t>(Test(x[first + i])) << i;
    words[first / 64] = word;
  }
}

double next_wait(double wait, double input, double length) {
  const double shorter = wait > 0 ? wait - 1 : 0;
  return is_number(input) ? shorter : length;
}

/// (high + low) / count, corrected by the exact remainder, so a flat window's mean is exact.
double quotient(double high, double low, double count, double inverse) {
  constexpr double kSplitter = 0x1p27 + 1;
  const double guess = (high + low) * inverse;
  const double scaled = guess * kSplitter;
  const double head = scaled - (scaled - guess);
  const double remainder = ((high - (head * count)) + low) - ((guess - head) * count);
  return guess + (remainder * inverse);
}

bool delay(WindowStep step) {
#pragma omp simd
  for (std::size_t i = 0; i < step.lanes; ++i) {
    const bool traded = is_number(step.close[i]);
    const double leaving = step.oldest[i];
    const double entering = step.input[i];
    step.out[i] = traded ? leaving : kNan;
    step.oldest[i] = traded ? entering : leaving;
  }
  return false;
}

// In the kernels below an absent lane adds and removes zero, which leaves its sums as they are.

bool mean(WindowStep step) {
  double* waits = step.state + (mean_state::kWait * step.lanes);
  double* highs = step.state + (mean_state::kHigh * step.lanes);
  double* lows = step.state + (mean_state::kLow * step.lanes);
  const double inverse = 1 / step.length;
#pragma omp simd
  for (std::size_t i = 0; i < step.lanes; ++i) {
    const bool traded = is_number(step.close[i]);
    const double entering = step.input[i];
    const double leaving = step.oldest[i];
    double high = highs[i];
    double low = lows[i];
    accumulate(high, low, zero_if_nan(traded ? entering : 0));
    accumulate(high, low, 0 - zero_if_nan(traded ? leaving : 0));
    const double waited = waits[i];
    const double wait = next_wait(waited, entering, step.length);
    const double value = quotient(high, low, step.length, inverse);
    highs[i] = high;
    lows[i] = low;
    waits[i] = traded ? wait : waited;
    step.oldest[i] = traded ? entering : leaving;
    step.out[i] = (traded ? wait : 1) == 0 ? value : kNan;
  }
  return false;
}

bool deviation(WindowStep step) {
  // Rebuilding at this ratio keeps the variance's relative error near 1e-12.
  constexpr double kLeastShare = 0x1p-10;
  double* waits = step.state + (std_state::kWait * step.lanes);
  const double* centres = step.state + (std_state::kCentre * step.lanes);
  double* sums = step.state + (std_state::kSum * step.lanes);
  double* all_squares = step.state + (std_state::kSquares * step.lanes);
  double* peaks = step.state + (std_state::kPeak * step.lanes);
  const double inverse = 1 / step.length;
  const double inverse_freedom = 1 / (step.length - 1);
  double rebuilds = 0;
#pragma omp simd reduction(+ : rebuilds)
  for (std::size_t i = 0; i < step.lanes; ++i) {
    const bool traded = is_number(step.close[i]);
    const double entering = step.input[i];
    const double leaving = step.oldest[i];
    const double centre = centres[i];
    const double added = zero_if_nan((traded ? entering : kNan) - centre);
    const double removed = zero_if_nan((traded ? leaving : kNan) - centre);
    const double sum = sums[i] + (added - removed);
    const double squares = all_squares[i] + ((added * added) - (removed * removed));
    const double peak = peaks[i] > squares ? peaks[i] : squares;
    const double spread = squares - (sum * sum * inverse);
    const double waited = waits[i];
    const double wait = next_wait(waited, entering, step.length);
    const double root = sqrt((spread > 0 ? spread : 0) * inverse_freedom);
    const double value = finite_or_nan(spread) >= peak * kLeastShare ? root : kRebuild;
    const double result = (traded ? wait : 1) == 0 ? value : kNan;
    sums[i] = sum;
    all_squares[i] = squares;
    peaks[i] = peak;
    waits[i] = traded ? wait : waited;
    step.oldest[i] = traded ? entering : leaving;
    step.out[i] = result;
    rebuilds += result == kRebuild ? 1 : 0;
  }
  return rebuilds > 0;
}

bool ema(WindowStep step) {
  double* waits = step.state + (ema_state::kWait * step.lanes);
  double* values = step.state + (ema_state::kValue * step.lanes);
  const double alpha = 2 / (step.length + 1);
#pragma omp simd
  for (std::size_t i = 0; i < step.lanes; ++i) {
    const bool traded = is_number(step.close[i]);
    const double given = step.input[i];
    const double entering = traded ? given : kNan;
    const double before = values[i];
    const double waited = waits[i];
    const double blended = alpha == 1 ? entering : before + (alpha * (entering - before));
    const double moved = waited == step.length ? entering : blended;
    const double value = is_number(entering) ? moved : before;
    const double shorter = waited > 0 ? waited - 1 : 0;
    const double wait = is_number(entering) ? shorter : waited;
    values[i] = value;
    waits[i] = wait;
    step.out[i] = (traded ? wait : 1) == 0 ? value : kNan;
  }
  return false;
}

}  // namespace

const LaneKernels LIUSHUI_KERNELS{
    .negate = each<negate>,
    .logical_not = each<logical_not>,
    .add = each_pair<add>,
    .subtract = each_pair<subtract>,
    .multiply = each_pair<multiply>,
    .divide = each_pair<divide>,
    .less = each_pair<less>,
    .less_equal = each_pair<less_equal>,
    .greater = each_pair<greater>,
    .greater_equal = each_pair<greater_equal>,
    .equal = each_pair<equal>,
    .not_equal = each_pair<not_equal>,
    .logical_and = each_pair<logical_and>,
    .logical_or = each_pair<logical_or>,
    .only_if = each_pair<only_if>,
    .delay = delay,
    .mean = mean,
    .deviation = deviation,
    .ema = ema,
    .true_lanes = mask<is_true>,
    .nan_lanes = mask<is_nan>,
};

}  // namespace liushui
