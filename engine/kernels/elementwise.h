#pragma once

#include <memory>

#include "engine/kernels/operator.h"

namespace liushui {

class Elementwise final : public Operator {
 public:
  Elementwise(ElementKernel kernel, std::size_t lanes) : kernel_(kernel), lanes_(lanes) {}

  void compute(const Row& /*row*/, Inputs inputs, double* out) override {
    kernel_(inputs.data(), out, lanes_);
  }

 private:
  ElementKernel kernel_;
  std::size_t lanes_;
};

template <ElementKernel LaneKernels::* Kernel>
std::unique_ptr<Operator> make_elementwise(const OperatorSetup& setup) {
  return std::make_unique<Elementwise>(setup.kernels.*Kernel, setup.lanes);
}

}  // namespace liushui
