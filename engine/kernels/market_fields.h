#pragma once

// Fields that follow from the exchanges' rules. They need the setup's data set and rulebook.

#include <memory>

#include "engine/kernels/operator.h"

namespace liushui {

/// The sessions since the listing, which is day 1.
std::unique_ptr<Operator> make_listed_days(const OperatorSetup& setup);

/// A price limit: the upper one if the setup's parameter is positive, else the lower. The inputs
/// are the previous close, the ST flag, the low and the high.
std::unique_ptr<Operator> make_price_limit(const OperatorSetup& setup);

}  // namespace liushui
