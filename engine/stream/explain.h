#pragma once

#include <string>

#include "engine/stream/action.h"

namespace liushui {

/// An action's stages, columns, warm-up and memory, as text.
std::string describe(const Action& action);

/// Describes an action that has not started, and adds what the cache holds for it. It reads no
/// bars.
std::string explain(const Dataset& dataset, const ReadRequest& request,
                    const ActionOptions& options = {});

}  // namespace liushui
