#pragma once

#include <string>

#include "engine/stream/action.h"

namespace liushui {

/// An action's stages, columns, warm-up and memory, as text.
std::string describe(const Action& action);

/// The same for an action that has not started, with what the cache holds. It reads no bars.
std::string explain(const Dataset& dataset, const Demand& demand,
                    const ActionOptions& options = {});

}  // namespace liushui
