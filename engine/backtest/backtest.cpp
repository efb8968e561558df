#include "engine/backtest/backtest.h"

#include "engine/stream/explain.h"

namespace liushui {
namespace {

void validate(const Dataset& dataset, const Rules& rules, const RunOptions& options) {
  rules.validate();
  if (!(options.cash > 0))
    fail("cash is ", options.cash, ", but must be a positive number of yuan.");
  if (rules.fill == FillTiming::kNextVwap && dataset.prices != Prices::kRaw) {
    fail(
        "fill=\"next_vwap\" needs raw prices, since amount and volume are never adjusted. Use "
        "adjust=\"bfq\".");
  }
}

Demand demand_of(const Dataset& dataset, const Strategy& strategy, const Rules& rules) {
  // Room for a couple of orders and lots in every symbol, and for replaying closes before the
  // start.
  constexpr std::size_t kGrowthPerLane = (2 * (OrderBook::kBytesPerOrder + sizeof(TaxLot))) + 160;
  return {.indicators = strategy.indicators(),
          .queries = strategy.queries(),
          .fields = Market::needs(rules, dataset),
          .bytes = Journal::kBytes + Registrar::bytes(dataset),
          .bytes_per_lane = Account::kBytesPerLane + Market::kBytesPerLane +
                            OrderBook::kBytesPerLane + kGrowthPerLane,
          .rulebook = rules.rulebook};
}

}  // namespace

std::string explain_backtest(const Dataset& dataset, const Strategy& strategy, const Rules& rules,
                             const RunOptions& options) {
  validate(dataset, rules, options);
  return explain(dataset, demand_of(dataset, strategy, rules), options);
}

std::shared_ptr<const Account> run_backtest(const Dataset& dataset, Strategy& strategy,
                                            const Rules& rules, const RunOptions& options) {
  validate(dataset, rules, options);
  const Money cash = Money::of(options.cash);
  const auto budget = std::make_shared<MemoryBudget>(options.memory_limit);
  Stream stream(dataset, demand_of(dataset, strategy, rules), options, *budget);
  std::vector<std::string> symbols;
  for (const SymbolSource& source : stream.panel().dataset().symbols)
    symbols.push_back(source.symbol);
  auto account = std::make_shared<Account>(budget, std::move(symbols), cash, rules.like_qka,
                                           stream.panel().scratch_folder());
  Context context(stream, account, rules);
  const std::unique_ptr<Strategy, void (*)(Strategy*)> leaving(
      &strategy, [](Strategy* own) { own->on_leave(); });
  context.run(strategy);
  return account;
}

}  // namespace liushui
