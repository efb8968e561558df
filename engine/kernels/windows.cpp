#include "engine/kernels/windows.h"

#include <algorithm>
#include <cmath>

#include "engine/base/nan.h"
#include "engine/kernels/two_sum.h"

namespace liushui {
namespace {

/// Rows of state for a lane kernel. Row 0 counts the bars to wait.
class State {
 public:
  State(const OperatorSetup& setup, std::size_t rows)
      : lanes_(setup.lanes), values_(rows * lanes_, &setup.budget) {
    if (rows > 0) std::fill_n(values_.begin(), lanes_, static_cast<double>(setup.length));
  }

  double* data() { return values_.data(); }
  double& at(std::size_t row, Lane lane) { return values_[(row * lanes_) + lane]; }

 private:
  std::size_t lanes_;
  Buffer<double> values_;
};

/// Keeps the last `length` inputs of every lane in one ring with one head, so that a step touches
/// one contiguous row. An absent lane falls behind the head, and is turned back when it resumes.
class RingOperator : public Operator {
 public:
  void compute(const Row& row, Inputs inputs, double* out) final {
    for (const ExDate& ex_date : row.ex_dates) restate(ex_date, row);
    if (const auto epoch = floor_div(day_of(row.time), epoch_days_); epoch != epoch_) {
      epoch_ = epoch;
      for (Lane lane = 0; has_sums_ && lane < lanes_; ++lane)
        rebuild(lane, gather(lane, row.presence->missed(lane)));
    }
    row.presence->resumed().for_each(
        [&](Lane lane) { scatter(lane, 0, gather(lane, row.presence->missed(lane))); });

    const bool inexact = kernel_({row.close, inputs[0], &ring_[head_ * lanes_], state_.data(), out,
                                  lanes_, static_cast<double>(length_)});
    head_ = (head_ + 1) % length_;
    for (Lane lane = 0; inexact && lane < lanes_; ++lane) {
      if (out[lane] == kRebuild) out[lane] = rebuild(lane, gather(lane, 0));
    }
  }

 protected:
  RingOperator(const OperatorSetup& setup, WindowKernel kernel, std::size_t state_rows)
      : kernel_(kernel),
        lanes_(setup.lanes),
        length_(setup.length),
        unit_(setup.unit),
        has_sums_(state_rows > 0),
        epoch_days_(epoch_days(setup)),
        state_(setup, state_rows),
        ring_(length_ * lanes_, kNaN, &setup.budget),
        window_(length_, &setup.budget) {}

  State& state() { return state_; }

  /// Recomputes a lane's sums from its window, oldest value first. Returns the output, if the
  /// kernel can ask for a rebuild.
  virtual double rebuild(Lane lane, std::span<const double> window) = 0;

 private:
  /// Sums are rebuilt on fixed dates, whatever symbols and rows a run has. That bounds their drift
  /// at a cost per bar that does not grow with the window.
  static std::int64_t epoch_days(const OperatorSetup& setup) {
    const auto bars = static_cast<std::int64_t>(std::max<std::size_t>(512, 16 * setup.length));
    return (bars / setup.bars_per_session) + 1;
  }

  std::size_t head_of(std::size_t missed) const {
    return (head_ + length_ - (missed % length_)) % length_;
  }

  std::span<double> gather(Lane lane, std::size_t missed) {
    std::size_t slot = head_of(missed);
    for (double& value : window_) {
      value = ring_[(slot * lanes_) + lane];
      if (++slot == length_) slot = 0;
    }
    return window_;
  }

  void scatter(Lane lane, std::size_t missed, std::span<const double> window) {
    std::size_t slot = head_of(missed);
    for (const double value : window) {
      ring_[(slot * lanes_) + lane] = value;
      if (++slot == length_) slot = 0;
    }
  }

  void restate(const ExDate& ex_date, const Row& row) {
    if (unit_ == 0) return;
    const std::span<double> window = gather(ex_date.lane, row.presence->missed(ex_date.lane));
    for (double& value : window) value = ex_date.restate(value, unit_);
    scatter(ex_date.lane, row.presence->missed(ex_date.lane), window);
    rebuild(ex_date.lane, window);
  }

  WindowKernel kernel_;
  std::size_t lanes_;
  std::size_t length_;
  int unit_;
  bool has_sums_;
  std::int64_t epoch_days_;
  std::int64_t epoch_ = 0;
  std::size_t head_ = 0;
  State state_;
  Buffer<double> ring_;
  Buffer<double> window_;
};

class Delay final : public RingOperator {
 public:
  explicit Delay(const OperatorSetup& setup) : RingOperator(setup, setup.kernels.delay, 0) {}

 private:
  double rebuild(Lane /*lane*/, std::span<const double> /*window*/) override { return kNaN; }
};

class Mean final : public RingOperator {
 public:
  explicit Mean(const OperatorSetup& setup)
      : RingOperator(setup, setup.kernels.mean, mean_state::kRows) {}

 private:
  double rebuild(Lane lane, std::span<const double> window) override {
    double high = 0;
    double low = 0;
    for (const double value : window) {
      if (!std::isnan(value)) accumulate(high, low, value);
    }
    state().at(mean_state::kHigh, lane) = high;
    state().at(mean_state::kLow, lane) = low;
    return kNaN;
  }
};

class Deviation final : public RingOperator {
 public:
  explicit Deviation(const OperatorSetup& setup)
      : RingOperator(setup, setup.kernels.deviation, std_state::kRows) {}

 private:
  /// Taken from the first value, so that a flat window is centred exactly.
  static double centre_of(std::span<const double> window) {
    double first = kNaN;
    double offsets = 0;
    double count = 0;
    for (const double value : window) {
      if (std::isnan(value)) continue;
      if (count++ == 0) first = value;
      offsets += value - first;
    }
    return count == 0 ? 0 : first + (offsets / count);
  }

  double rebuild(Lane lane, std::span<const double> window) override {
    const double centre = centre_of(window);
    double sum = 0;
    double squares = 0;
    for (const double value : window) {
      if (std::isnan(value)) continue;
      sum += value - centre;
      squares += (value - centre) * (value - centre);
    }
    state().at(std_state::kCentre, lane) = centre;
    state().at(std_state::kSum, lane) = sum;
    state().at(std_state::kSquares, lane) = squares;
    state().at(std_state::kPeak, lane) = squares;
    const auto count = static_cast<double>(window.size());
    const double spread = squares - (sum * sum / count);
    return std::isfinite(spread) ? std::sqrt(std::max(spread, 0.0) / (count - 1)) : kNaN;
  }
};

class Ema final : public Operator {
 public:
  explicit Ema(const OperatorSetup& setup)
      : kernel_(setup.kernels.ema),
        lanes_(setup.lanes),
        length_(static_cast<double>(setup.length)),
        unit_(setup.unit),
        state_(setup, ema_state::kRows) {}

  void compute(const Row& row, Inputs inputs, double* out) override {
    for (const ExDate& ex_date : row.ex_dates) {
      double& value = state_.at(ema_state::kValue, ex_date.lane);
      value = ex_date.restate(value, unit_);
    }
    kernel_({row.close, inputs[0], nullptr, state_.data(), out, lanes_, length_});
  }

 private:
  WindowKernel kernel_;
  std::size_t lanes_;
  double length_;
  int unit_;
  State state_;
};

}  // namespace

std::unique_ptr<Operator> make_delay(const OperatorSetup& setup) {
  return std::make_unique<Delay>(setup);
}
std::unique_ptr<Operator> make_mean(const OperatorSetup& setup) {
  return std::make_unique<Mean>(setup);
}
std::unique_ptr<Operator> make_deviation(const OperatorSetup& setup) {
  return std::make_unique<Deviation>(setup);
}
std::unique_ptr<Operator> make_ema(const OperatorSetup& setup) {
  return std::make_unique<Ema>(setup);
}

}  // namespace liushui
