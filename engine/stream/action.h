#pragma once

#include <memory>

#include "engine/stream/action_context.h"
#include "engine/stream/partition_reader.h"

namespace liushui {

/// A request that has been planned, and found to fit its memory limit.
struct Action {
  std::shared_ptr<ActionContext> context;
  RequestedPlan requested;
  Partitioning partitioning{};
  /// The least memory limit that is sure to be enough.
  std::size_t needed_bytes = 0;
};

/// Surveys the files and plans the request, and throws if the memory limit is too small. `budget`
/// must have the options' limit.
Action plan_action(const Dataset& dataset, const ReadRequest& request, const ActionOptions& options,
                   MemoryBudget& budget);
/// Does what `plan_action` does, and then shuffles the columns that the plan reads.
Action start_action(const Dataset& dataset, const ReadRequest& request,
                    const ActionOptions& options, MemoryBudget& budget);

}  // namespace liushui
