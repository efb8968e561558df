#pragma once

#include <memory>

#include "engine/kernels/operator.h"

namespace liushui {

/// The residual of a least-squares fit of the first input to a mean for each group and to the
/// exposures, which are the inputs after the group.
std::unique_ptr<Operator> make_neutralize(const OperatorSetup& setup);

}  // namespace liushui
