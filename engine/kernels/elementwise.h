#pragma once

#include <memory>
#include <type_traits>

#include "engine/kernels/operator.h"

namespace liushui {

template <auto Kernel>
class Elementwise final : public Operator {
 public:
  explicit Elementwise(const OperatorSetup& setup) : kernels_(setup.kernels), lanes_(setup.lanes) {}

  void compute(const Row& /*row*/, Inputs inputs, double* out) override {
    if constexpr (std::is_same_v<decltype(Kernel), UnaryKernel LaneKernels::*>) {
      (kernels_.*Kernel)(inputs[0], out, lanes_);
    } else {
      (kernels_.*Kernel)(inputs[0], inputs[1], out, lanes_);
    }
  }

 private:
  const LaneKernels& kernels_;
  std::size_t lanes_;
};

template <auto Kernel>
std::unique_ptr<Operator> make_elementwise(const OperatorSetup& setup) {
  return std::make_unique<Elementwise<Kernel>>(setup);
}

}  // namespace liushui
