#include "engine/backtest/setup.h"

namespace liushui {

void check_run(const Dataset& dataset, const Rules& rules, const RunOptions& options) {
  rules.validate();
  if (!(options.cash > 0)) {
    fail("cash is ", options.cash, ", but must be a positive number of yuan.");
  }
  if (rules.fill == FillTiming::kNextVwap && dataset.prices != Prices::kRaw) {
    fail(
        "fill=\"next_vwap\" needs raw prices, since amount and volume are never adjusted. Use "
        "adjust=\"bfq\".");
  }
}

Demand account_demand(const Dataset& dataset, const Rules& rules) {
  // Room for a couple of orders and lots in every symbol, and for replaying closes before the
  // start.
  constexpr std::size_t kGrowthPerLane = (2 * (OrderBook::kBytesPerOrder + sizeof(TaxLot))) + 160;
  return {.indicators = {},
          .fields = Market::needs(rules, dataset),
          .bytes = Journal::kBytes + Registrar::bytes(dataset),
          .bytes_per_lane = Account::kBytesPerLane + Market::kBytesPerLane +
                            OrderBook::kBytesPerLane + kGrowthPerLane,
          .rulebook = rules.rulebook};
}

std::shared_ptr<Account> open_account(const Stream& stream, std::shared_ptr<MemoryBudget> budget,
                                      Money cash, const Rules& rules,
                                      std::optional<std::size_t> equity_rows) {
  std::vector<std::string> symbols;
  symbols.reserve(stream.lanes());
  for (const SymbolSource& source : stream.panel().dataset().symbols)
    symbols.push_back(source.symbol);
  return std::make_shared<Account>(std::move(budget), std::move(symbols), cash, rules,
                                   JournalOptions{stream.panel().scratch_folder(), equity_rows});
}

}  // namespace liushui
