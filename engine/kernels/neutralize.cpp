#include "engine/kernels/neutralize.h"

#include <algorithm>
#include <numeric>

#include "engine/base/nan.h"
#include "engine/kernels/groups.h"
#include "engine/kernels/lanes/arithmetic.h"
#include "engine/kernels/sections.h"

namespace liushui {
namespace {

/// Takes the groups' means out of every series, then the exposures out one by one (modified
/// Gram-Schmidt), which gives the residual without forming normal equations.
class Neutralize final : public Operator {
 public:
  explicit Neutralize(const OperatorSetup& setup)
      : lanes_(setup.lanes),
        exposures_(setup.inputs - (setup.is_grouped ? 2 : 1)),
        groups_(setup),
        members_(&setup.budget),
        series_((exposures_ + 1) * lanes_, &setup.budget),
        sizes_(exposures_) {
    members_.reserve(lanes_);
  }

  void compute(const Row& /*row*/, Inputs inputs, double* out) override {
    members_.clear();
    groups_.arrange(inputs);
    groups_.for_each([&](std::span<const Lane> lanes) { add_group(lanes, inputs); });
    for (std::size_t i = 0; i < exposures_; ++i) sizes_[i] = dot(series(i), series(i));
    for (std::size_t i = 0; i < exposures_; ++i) take_out(i);
    std::fill_n(out, lanes_, kNaN);
    for (std::size_t i = 0; i < members_.size(); ++i) {
      out[members_[i]] = scalar::finite_or_nan(series(exposures_)[i]);
    }
  }

 private:
  /// The exposures, and last the value.
  std::span<double> series(std::size_t index) {
    return std::span(series_).subspan(index * lanes_, members_.size());
  }

  static double dot(std::span<const double> a, std::span<const double> b) {
    return scalar::finite_or_nan(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
  }

  void add_group(std::span<const Lane> lanes, Inputs inputs) {
    const std::size_t first = members_.size();
    const Inputs exposures = inputs.last(exposures_);
    for (const Lane lane : lanes) {
      const auto lacks = [lane](const double* input) { return std::isnan(input[lane]); };
      if (!lacks(inputs[0]) && std::ranges::none_of(exposures, lacks)) members_.push_back(lane);
    }
    for (std::size_t index = 0; index <= exposures_; ++index) {
      const double* input = index < exposures_ ? exposures[index] : inputs[0];
      const std::span<double> values = series(index).subspan(first);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = input[members_[first + i]];
      const double mean = section::mean(values);
      for (double& value : values) value -= mean;
    }
  }

  void take_out(std::size_t exposure) {
    constexpr double kCollinear = 1e-20;  // what rounding leaves of a size
    const std::span<const double> direction = series(exposure);
    const double size = dot(direction, direction);
    if (size <= sizes_[exposure] * kCollinear) return;
    for (std::size_t later = exposure + 1; later <= exposures_; ++later) {
      const std::span<double> values = series(later);
      const double slope = dot(direction, values) / size;
      for (std::size_t i = 0; i < values.size(); ++i) values[i] -= slope * direction[i];
    }
  }

  std::size_t lanes_;
  std::size_t exposures_;
  Groups groups_;
  Buffer<Lane> members_;
  Buffer<double> series_;
  std::vector<double> sizes_;
};

}  // namespace

std::unique_ptr<Operator> make_neutralize(const OperatorSetup& setup) {
  return std::make_unique<Neutralize>(setup);
}

}  // namespace liushui
