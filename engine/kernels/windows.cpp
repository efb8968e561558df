#include "engine/kernels/windows.h"

#include <algorithm>
#include <bit>

#include "engine/base/intrinsics.h"
#include "engine/base/nan.h"

namespace liushui {
namespace {

/// Keeps the last `length` inputs of every lane in one ring with one head, so that a step touches
/// one contiguous row. An absent lane falls behind the head, and is turned back when it resumes.
class RingOperator final : public Operator {
 public:
  RingOperator(const OperatorSetup& setup, const WindowKernel& kernel)
      : kernel_(kernel),
        lanes_(setup.lanes),
        length_(setup.length),
        inputs_(setup.inputs),
        parameter_(setup.parameter),
        scalings_(setup.scalings),
        epoch_days_(epoch_days(length_, setup.bars_per_session)),
        state_((kernel.state_rows + (kernel.rows_per_bar * length_)) * lanes_, &setup.budget),
        ring_(length_ * inputs_ * lanes_, kNaN, &setup.budget),
        window_(length_, &setup.budget) {
    if (!state_.empty()) std::fill_n(state_.begin(), lanes_, static_cast<double>(length_));
  }

  void compute(const Row& row, Inputs inputs, double* out) override {
    const Presence& presence = *row.presence;
    const bool restates = std::ranges::any_of(scalings_, &Scaling::changes);
    const std::span<const ExDate> ex_dates = row.ex_dates.first(restates ? row.ex_dates.size() : 0);
    for (const ExDate& ex_date : ex_dates) prefetch_lane(ex_date.lane);
    presence.resumed().for_each([&](Lane lane) { prefetch_lane(lane); });
    for (const ExDate& ex_date : ex_dates) restate(ex_date, presence.missed(ex_date.lane));
    if (kernel_.rebuild_cause == RebuildCause::kDrifts && row.time >= next_epoch_) start_epoch(row);
    presence.resumed().for_each([&](Lane lane) { resume(lane, presence.missed(lane)); });
    kernel_.step({row.close, inputs.data(), ring_.data(), head_, state_.data(), out, lanes_,
                  length_, parameter_});
    if (++head_ == length_) head_ = 0;
  }

 private:
  double& at(std::size_t slot, std::size_t input, Lane lane) {
    return ring_[(((slot * inputs_) + input) * lanes_) + lane];
  }

  /// Starts loading a lane's window. Its values lie a row apart, so each is a cache miss; this lets
  /// the misses overlap.
  void prefetch_lane(Lane lane) const {
    for (std::size_t cell = lane; cell < ring_.size(); cell += lanes_) prefetch(&ring_[cell]);
  }

  void rebuild(Lane lane, std::size_t missed) {
    if (kernel_.rebuild == nullptr) return;
    const std::size_t head = missed == 0 ? head_ : (head_ + length_ - (missed % length_)) % length_;
    kernel_.rebuild(
        {nullptr, nullptr, ring_.data(), head, state_.data(), nullptr, lanes_, length_, parameter_},
        lane);
  }

  void start_epoch(const Row& row) {
    // Before the first row the sums are those of an empty window already.
    for (Lane lane = 0; next_epoch_ != kEarliest && lane < lanes_; ++lane) {
      rebuild(lane, row.presence->missed(lane));
    }
    next_epoch_ = (floor_div(day_of(row.time), epoch_days_) + 1) * epoch_days_ * kSecondsPerDay;
  }

  void resume(Lane lane, std::size_t missed) {
    for (std::size_t input = 0; input < inputs_; ++input) {
      for (std::size_t slot = 0; slot < length_; ++slot) window_[slot] = at(slot, input, lane);
      std::size_t slot = missed % length_;
      for (const double value : window_) {
        at(slot, input, lane) = value;
        if (++slot == length_) slot = 0;
      }
    }
    if (kernel_.rebuild_cause == RebuildCause::kFollowsSlots) rebuild(lane, 0);
  }

  void restate(const ExDate& ex_date, std::size_t missed) {
    for (std::size_t input = 0; input < inputs_; ++input) {
      const Restatement restated(ex_date, scalings_.at(input));
      for (std::size_t slot = 0; slot < length_; ++slot) {
        double& value = at(slot, input, ex_date.lane);
        value = restated(value);
      }
    }
    rebuild(ex_date.lane, missed);
  }

  const WindowKernel& kernel_;
  std::size_t lanes_;
  std::size_t length_;
  std::size_t inputs_;
  double parameter_;
  std::array<Scaling, 2> scalings_;
  std::int64_t epoch_days_;
  Time next_epoch_ = kEarliest;
  std::size_t head_ = 0;
  Buffer<double> state_;
  Buffer<double> ring_;
  Buffer<double> window_;
};

}  // namespace

std::int64_t epoch_days(std::size_t length, int bars_per_session) {
  const std::size_t bars = std::max<std::size_t>(256, 32 * length);
  return static_cast<std::int64_t>(
      std::bit_ceil(bars / static_cast<std::size_t>(bars_per_session)));
}

std::unique_ptr<Operator> make_ring(const OperatorSetup& setup, const WindowKernel& kernel) {
  return std::make_unique<RingOperator>(setup, kernel);
}

}  // namespace liushui
