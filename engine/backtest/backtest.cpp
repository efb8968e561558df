#include "engine/backtest/backtest.h"

#include "engine/backtest/setup.h"
#include "engine/stream/explain.h"

namespace liushui {
namespace {

Demand demand_of_run(const Dataset& dataset, const Strategy& strategy, const Rules& rules) {
  Demand demand = account_demand(dataset, rules);
  demand.indicators = strategy.indicators();
  demand.queries = strategy.queries();
  return demand;
}

}  // namespace

std::string explain_backtest(const Dataset& dataset, const Strategy& strategy, const Rules& rules,
                             const RunOptions& options) {
  check_run(dataset, rules, options);
  return explain(dataset, demand_of_run(dataset, strategy, rules), options);
}

std::shared_ptr<const Account> run_backtest(const Dataset& dataset, Strategy& strategy,
                                            const Rules& rules, const RunOptions& options) {
  check_run(dataset, rules, options);
  const Money cash = Money::of(options.cash);
  const auto budget = std::make_shared<MemoryBudget>(options.memory_limit);
  Stream stream(dataset, demand_of_run(dataset, strategy, rules), options, *budget);
  const std::shared_ptr<Account> account = open_account(stream, budget, cash, rules);
  Context context(stream, account, rules);
  const Context::Seat seat{&context, &strategy};
  Context::play(stream, {&seat, 1}, [] {});
  return account;
}

}  // namespace liushui
