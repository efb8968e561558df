#include "engine/stream/action.h"

#include "engine/stream/memory_plan.h"

namespace liushui {
namespace {

// How much is needed can be told only by going as far again without the limit.
[[noreturn]] void refuse(const Dataset& dataset, const Demand& demand, ActionOptions options,
                         bool counts_ex_dates) {
  MemoryBudget unlimited;
  options.threads = 1;
  Source probe(dataset, demand, options, unlimited);
  probe.evict_held();
  const Plan plan = probe.plan(demand).plan;
  if (counts_ex_dates) probe.panel().prepare({});
  MemoryPlan(probe, plan, demand).refuse();
}

void divide_memory(Action& action, const Demand& demand) {
  Source& source = *action.source;
  if (source.held_bytes() > 0 && !MemoryPlan(source, action.demanded.plan, demand).fits()) {
    source.evict_held();
    action.demanded = source.plan(demand);
  }
  const MemoryPlan memory(source, action.demanded.plan, demand);
  if (!memory.fits()) memory.refuse();
  action.partitioning = memory.partitioning();
  action.needed_bytes = memory.needed();
}

}  // namespace

Action plan_action(const Dataset& dataset, const Demand& demand, const ActionOptions& options,
                   MemoryBudget& budget) {
  try {
    const auto source = std::make_shared<Source>(dataset, demand, options, budget);
    Action action{source, source->plan(demand)};
    divide_memory(action, demand);
    return action;
  } catch (const MemoryLimitError&) {
    refuse(dataset, demand, options, false);
  }
}

Action start_action(const Dataset& dataset, const Demand& demand, const ActionOptions& options,
                    MemoryBudget& budget) {
  Action action = plan_action(dataset, demand, options, budget);
  try {
    action.source->prepare(action.demanded.plan);
    divide_memory(action, demand);  // now that the ex-dates are counted
    action.source->prepare(action.demanded.plan);
  } catch (const MemoryLimitError&) {
    refuse(dataset, demand, options, true);
  }
  return action;
}

}  // namespace liushui
