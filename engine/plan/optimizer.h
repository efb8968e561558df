#pragma once

#include <map>

#include "engine/plan/passes.h"
#include "engine/plan/plan.h"

namespace liushui {

/// The columns that hold nodes' values already, by the nodes' lineage.
using KeptColumns = std::map<Hash, Column>;

/// Runs the passes that rewrite the graph. The outputs keep their order.
Plan optimize(Plan plan, const Passes& passes, const KeptColumns& kept = {});

/// The part of a plan that computes the outputs at these positions.
Plan select_outputs(const Plan& plan, std::span<const std::size_t> positions);

}  // namespace liushui
