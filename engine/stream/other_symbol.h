#pragma once

#include <memory>

#include "engine/stream/evaluator.h"

namespace liushui {

/// Makes the operator for `of` a symbol outside the data set. It runs that symbol's plan beside the
/// main one, and gives every symbol that traded the value at the same timestamp.
std::unique_ptr<Operator> make_other_symbol(const Node& node, const Runtime& runtime);

}  // namespace liushui
