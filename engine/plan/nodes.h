#pragma once

// Adds operators to a plan, working out what their results are.

#include "engine/plan/plan.h"

namespace liushui {

NodeId add_number(Plan& plan, double number);

/// `node` gives the operator, its inputs and its numbers; the rest is filled in.
NodeId add_operator(Plan& plan, Node node);

/// `value` where `condition` is true, else NaN.
NodeId only_if(Plan& plan, NodeId condition, NodeId value);
/// The node's value, but NaN on absent bars.
NodeId on_bars(Plan& plan, NodeId id);

}  // namespace liushui
