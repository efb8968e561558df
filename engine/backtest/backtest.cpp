#include "engine/backtest/backtest.h"

#include "engine/backtest/setup.h"
#include "engine/backtest/simulation.h"
#include "engine/stream/explain.h"

namespace liushui {

std::string explain_backtest(const Dataset& dataset, const Strategy& strategy, const Rules& given,
                             const RunOptions& options) {
  const Rules rules = with_calendar_of(dataset, given);
  check_run(dataset, rules, options);
  return explain(dataset, run_request(dataset, strategy, rules), options);
}

std::shared_ptr<const Account> run_backtest(const Dataset& dataset, Strategy& strategy,
                                            const Rules& rules, const RunOptions& options) {
  return simulate(dataset, strategy, with_calendar_of(dataset, rules), options,
                  [](Simulation& simulation) { simulation.run([] {}); });
}

}  // namespace liushui
