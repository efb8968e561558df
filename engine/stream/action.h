#pragma once

#include <memory>

#include "engine/stream/partition_reader.h"
#include "engine/stream/source.h"

namespace liushui {

/// A demand that has been planned, and found to fit its memory limit.
struct Action {
  std::shared_ptr<Source> source;
  DemandedPlan demanded;
  Partitioning partitioning{};
  /// The least limit that is sure to be enough.
  std::size_t needed_bytes = 0;
};

/// Surveys and plans, and refuses a limit that is too small. `budget` has the options' limit.
Action plan_action(const Dataset& dataset, const Demand& demand, const ActionOptions& options,
                   MemoryBudget& budget);
/// The same, and then shuffles.
Action start_action(const Dataset& dataset, const Demand& demand, const ActionOptions& options,
                    MemoryBudget& budget);

}  // namespace liushui
