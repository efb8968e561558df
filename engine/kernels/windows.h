#pragma once

// Operators over each symbol's own last traded bars.

#include <memory>

#include "engine/kernels/operator.h"

namespace liushui {

std::unique_ptr<Operator> make_delay(const OperatorSetup& setup);
std::unique_ptr<Operator> make_mean(const OperatorSetup& setup);
std::unique_ptr<Operator> make_deviation(const OperatorSetup& setup);
std::unique_ptr<Operator> make_ema(const OperatorSetup& setup);

}  // namespace liushui
