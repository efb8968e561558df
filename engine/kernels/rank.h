#pragma once

#include <memory>

#include "engine/kernels/operator.h"

namespace liushui {

/// Each symbol's rank among those with a value, in (0, 1]. Ties share their average rank.
std::unique_ptr<Operator> make_rank(const OperatorSetup& setup);

}  // namespace liushui
