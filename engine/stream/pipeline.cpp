#include "engine/stream/pipeline.h"

#include <algorithm>

#include "engine/stream/pushdown.h"

namespace liushui {
namespace {

Runtime on_panel(Runtime runtime, const Panel& panel) {
  runtime.setup.lanes = panel.lanes();
  runtime.setup.dataset = &panel.dataset();
  return runtime;
}

}  // namespace

Pipeline::Pipeline(Plan plan, const Panel& panel, std::size_t first, std::size_t end,
                   Partitioning partitioning, const Runtime& runtime)
    : plan_(std::move(plan)),
      panel_(panel),
      next_(first_row_needed(plan_, panel, first, runtime)),
      reader_(panel, plan_.columns(), next_, end, partitioning, runtime.setup),
      evaluator_(plan_, reader_, on_panel(runtime, panel)) {}

void Pipeline::advance() {
  const Stopwatch stopwatch;
  ex_dates_ = std::ranges::equal_range(panel_.ex_dates(), next_, {},
                                       [](const ExDate& e) { return std::size_t{e.row}; });
  reader_.advance();
  evaluator_.step(panel_.calendar()[next_], ex_dates_);
  ++next_;
  seconds_ += stopwatch.seconds();
}

const double* Pipeline::compute(NodeId id) {
  const Stopwatch stopwatch;
  const double* values = evaluator_.values(id);
  seconds_ += stopwatch.seconds();
  return values;
}

}  // namespace liushui
