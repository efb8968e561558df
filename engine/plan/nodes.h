#pragma once

// Adds operators to a plan, working out what their results are.

#include "engine/plan/plan.h"

namespace liushui {

NodeId add_number(Plan& plan, double number);

/// Adds an operator's node. `node` gives the operator, its inputs and its numbers; the rest is
/// filled in.
NodeId add_operator(Plan& plan, Node node);

/// Adds a node that is `value` where is true, else NaN.
NodeId only_if(Plan& plan, NodeId condition, NodeId value);
/// A node with the same value, but NaN on absent bars.
NodeId on_bars(Plan& plan, NodeId id);

}  // namespace liushui
