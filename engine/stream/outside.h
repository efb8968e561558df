#pragma once

#include <memory>

#include "engine/stream/evaluator.h"

namespace liushui {

/// `of` a symbol outside the data set: runs its plan beside the main one, and gives every symbol
/// that traded the value at the same timestamp.
std::unique_ptr<Operator> make_outside(const Node& node, const Runtime& runtime);

}  // namespace liushui
