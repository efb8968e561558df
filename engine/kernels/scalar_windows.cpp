#include "engine/kernels/scalar_windows.h"

#include <algorithm>
#include <cmath>

#include <utility>

#include "engine/base/nan.h"
#include "engine/kernels/lane_kernels.h"
#include "engine/kernels/lanes/running_sums.h"
#include "engine/kernels/windows.h"

namespace liushui {
namespace {

using scalar::zero_if_nan;

/// `Window` is a view of one lane's state, with `slide`, `value` and `rebuild`.
template <class Window>
void step_each_lane(const WindowStep& step) {
  double* oldest = step.ring + (step.head * step.lanes);
  for (std::size_t lane = 0; lane < step.lanes; ++lane) {
    step.out[lane] = kNaN;
    if (std::isnan(step.close[lane])) continue;
    const double entering = step.inputs[0][lane];
    Window window(step, lane);
    window.slide(entering, std::exchange(oldest[lane], entering));
    double& wait = step.state[lane];
    wait = scalar::next_wait(wait, entering, static_cast<double>(step.length));
    if (wait == 0) step.out[lane] = scalar::finite_or_nan(window.value(entering));
  }
}

template <class Window>
void rebuild_lane(const WindowStep& step, std::size_t lane) {
  Window(step, lane).rebuild(step.head);
}

/// A lane's window in ascending order. A NaN stands there as 0, while the output is NaN anyway.
template <double (*Read)(std::span<const double>, double newest, double parameter)>
class SortedWindow {
 public:
  SortedWindow(const WindowStep& step, std::size_t lane)
      : step_(step),
        lane_(lane),
        sorted_(step.state + step.lanes + (lane * step.length), step.length) {}

  void slide(double entering, double leaving) {
    const double value = zero_if_nan(entering) + 0.0;
    const auto from = std::ranges::lower_bound(sorted_, zero_if_nan(leaving));
    const auto to = std::ranges::lower_bound(sorted_, value);
    if (to <= from) {
      std::move_backward(to, from, from + 1);
      *to = value;
    } else {
      *std::move(from + 1, to, from) = value;
    }
  }
  double value(double newest) const { return Read(sorted_, newest, step_.parameter); }
  void rebuild(std::size_t /*head*/) {
    for (std::size_t slot = 0; slot < step_.length; ++slot) {
      sorted_[slot] = zero_if_nan(step_.ring[(slot * step_.lanes) + lane_]) + 0.0;
    }
    std::ranges::sort(sorted_);
  }

  static constexpr WindowKernel kKernel{step_each_lane<SortedWindow>, rebuild_lane<SortedWindow>,
                                        RebuildCause::kNone, 1, 1};

 private:
  const WindowStep& step_;
  std::size_t lane_;
  std::span<double> sorted_;
};

double read_quantile(std::span<const double> sorted, double /*newest*/, double quantile) {
  const double place = quantile * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double beyond = place - static_cast<double>(below);
  if (beyond == 0) return sorted[below];
  return sorted[below] + ((sorted[below + 1] - sorted[below]) * beyond);
}

double read_rank(std::span<const double> sorted, double newest, double /*parameter*/) {
  const auto tied = std::ranges::equal_range(sorted, newest);
  const auto twice = (tied.begin() - sorted.begin()) + (tied.end() - sorted.begin()) + 1;
  return static_cast<double>(twice) / 2 / static_cast<double>(sorted.size());
}

/// The product of the values that are not zero, as a fraction and an exponent, so that it cannot
/// overflow on the way.
class ProductWindow {
 public:
  ProductWindow(const WindowStep& step, std::size_t lane)
      : step_(step),
        lane_(lane),
        fraction_(step.state[step.lanes + lane]),
        exponent_(step.state[(2 * step.lanes) + lane]),
        zeros_(step.state[(3 * step.lanes) + lane]) {}

  void slide(double entering, double leaving) {
    // Multiplying a short window out spares it the rounding of divisions.
    constexpr std::size_t kShort = 8;
    if (step_.length <= kShort) return rebuild(step_.head + 1 == step_.length ? 0 : step_.head + 1);
    if (entering == leaving) return;
    if (fraction_ == 0) fraction_ = 1;
    include(leaving, -1);
    include(entering, 1);
  }
  double value(double /*newest*/) const {
    constexpr double kBeyondRange = 5000;
    const auto exponent = static_cast<int>(std::clamp(exponent_, -kBeyondRange, kBeyondRange));
    return zeros_ > 0 ? 0 : std::ldexp(fraction_, exponent);
  }
  void rebuild(std::size_t head) {
    const scalar::LaneValues window{step_.ring + lane_, step_.lanes, step_.length, head};
    fraction_ = 1;
    exponent_ = zeros_ = 0;
    for (std::size_t i = 0; i < step_.length; ++i) include(window[i], 1);
  }

 private:
  void include(double value, int times) {
    if (value == 0) zeros_ += times;
    if (!is_true(value)) return;
    int exponent = 0;
    int carried = 0;
    const double fraction = std::frexp(value, &exponent);
    fraction_ = std::frexp(times > 0 ? fraction_ * fraction : fraction_ / fraction, &carried);
    exponent_ += (times * exponent) + carried;
  }

  const WindowStep& step_;
  std::size_t lane_;
  double& fraction_;
  double& exponent_;
  double& zeros_;
};

constexpr WindowKernel kProductKernel{step_each_lane<ProductWindow>, rebuild_lane<ProductWindow>,
                                      RebuildCause::kDrifts, 4, 0};

}  // namespace

std::unique_ptr<Operator> make_quantile(const OperatorSetup& setup) {
  return make_ring(setup, SortedWindow<read_quantile>::kKernel);
}

std::unique_ptr<Operator> make_window_rank(const OperatorSetup& setup) {
  constexpr std::size_t kLongestCounted = 256;
  return make_ring(setup, setup.length <= kLongestCounted ? setup.kernels.counted_rank
                                                          : SortedWindow<read_rank>::kKernel);
}

std::unique_ptr<Operator> make_product(const OperatorSetup& setup) {
  return make_ring(setup, kProductKernel);
}

}  // namespace liushui
