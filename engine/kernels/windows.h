#pragma once

// Operators over each symbol's own last traded bars.

#include <memory>

#include "engine/kernels/operator.h"

namespace liushui {

/// The length of a window's epoch. Running sums are rebuilt at the start of each epoch, whatever
/// symbols and rows a run has. That bounds their drift at a cost per bar that does not grow with
/// the window. Its length in days is a power of two, so a long epoch starts with all the shorter
/// ones.
std::int64_t epoch_days(std::size_t length, int bars_per_session);

std::unique_ptr<Operator> make_ring(const OperatorSetup& setup, const WindowKernel& kernel);

template <WindowKernel LaneKernels::* Kernel>
std::unique_ptr<Operator> make_window(const OperatorSetup& setup) {
  return make_ring(setup, setup.kernels.*Kernel);
}

}  // namespace liushui
