#pragma once

// What a single run and a sweep both start with.

#include "engine/backtest/backtest.h"

namespace liushui {

void check_run(const Dataset& dataset, const Rules& rules, const RunOptions& options);

/// The fields and memory that one account needs, whatever its strategy.
Demand account_demand(const Dataset& dataset, const Rules& rules);

/// With `equity_rows`, it keeps only that many rows of equity, and no other record.
std::shared_ptr<Account> open_account(const Stream& stream, std::shared_ptr<MemoryBudget> budget,
                                      Money cash, const Rules& rules,
                                      std::optional<std::size_t> equity_rows = std::nullopt);

}  // namespace liushui
