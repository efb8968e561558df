#pragma once

#include <memory>

#include "engine/backtest/strategy.h"
#include "engine/panel/dataset.h"

namespace liushui {

struct RunOptions : ActionOptions {
  double cash = 100'000;
};

/// Streams `dataset` through `strategy`. Runs share nothing but the cache, so several can go at
/// once.
std::shared_ptr<const Account> run_backtest(const Dataset& dataset, Strategy& strategy,
                                            const Rules& rules = {},
                                            const RunOptions& options = {});

/// The plan that `run_backtest` would follow, as text. It reads no bars.
std::string explain_backtest(const Dataset& dataset, const Strategy& strategy,
                             const Rules& rules = {}, const RunOptions& options = {});

}  // namespace liushui
