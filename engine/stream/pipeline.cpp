#include "engine/stream/pipeline.h"

#include <algorithm>

namespace liushui {

Pipeline::Pipeline(Plan plan, const Panel& panel, std::size_t first, std::size_t end,
                   Partitioning partitioning, const OperatorSetup& setup)
    : plan_(std::move(plan)),
      panel_(panel),
      next_(plan_.has_state() ? 0 : first),
      reader_(panel, plan_.columns(), next_, end, partitioning, setup.budget),
      evaluator_(plan_, reader_, setup) {}

void Pipeline::advance() {
  ex_dates_ = std::ranges::equal_range(panel_.ex_dates(), next_, {},
                                       [](const ExDate& e) { return std::size_t{e.row}; });
  reader_.advance();
  evaluator_.step(panel_.calendar()[next_], ex_dates_);
  ++next_;
}

}  // namespace liushui
