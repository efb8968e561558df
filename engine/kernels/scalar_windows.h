#pragma once

// Windows whose steps branch, and so take one lane at a time.

#include <memory>

#include "engine/kernels/operator.h"

namespace liushui {

/// A window's quantile. The setup's parameter says which, from 0 to 1.
std::unique_ptr<Operator> make_quantile(const OperatorSetup& setup);
std::unique_ptr<Operator> make_window_rank(const OperatorSetup& setup);
std::unique_ptr<Operator> make_product(const OperatorSetup& setup);

}  // namespace liushui
