#pragma once

#include <string>
#include <vector>

#include "engine/base/warnings.h"
#include "engine/plan/catalog.h"
#include "engine/stream/options.h"
#include "engine/trading/rules.h"

namespace liushui {

struct StudyOptions {
  /// Names or expressions.
  std::vector<std::string> factors{};
  /// Holding periods, in bars.
  std::vector<std::size_t> horizons{1};
  std::size_t quantiles = 5;
  /// A condition on the symbols that count, which narrows the factors' cross-sections too.
  std::string universe{};
  /// Signals are the first bar and each `every`-th after it. 0: the last bar of each session.
  std::size_t every = 1;
  Rules rules{};
};

/// Figures for each signal, NaN where there is none. They are the caller's, and lie outside the
/// memory limit.
struct FactorStudy {
  /// Every bar, and the positions of the signals among them.
  std::vector<Time> times;
  std::vector<std::size_t> signals;
  /// The bars from a signal to its entry.
  std::size_t delay = 0;
  /// Signals × factors: the share of the members that have a value.
  std::vector<double> coverage;
  /// Signals × factors × horizons, over the members that have a value and could be bought.
  std::vector<double> ic;
  std::vector<double> rank_ic;
  /// With the return of the horizon's last bar alone.
  std::vector<double> last_bar_rank_ic;
  std::vector<double> mean_returns;
  /// Signals × factors × horizons × quantiles. Quantiles are cut before anything later is known.
  std::vector<double> quantile_returns;
  /// Since the latest signal that is at least a horizon old.
  std::vector<double> turnover;

  std::vector<Warning> warnings;
  ActionStats stats;
};

/// Tests every factor against every horizon's returns, in one pass.
FactorStudy study_factors(const Dataset& dataset, const Indicators& indicators,
                          const StudyOptions& study, const ActionOptions& options);

}  // namespace liushui
