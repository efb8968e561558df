#include "engine/backtest/forward_returns.h"

namespace liushui {

ForwardReturns forward_returns(const Dataset& dataset, const Indicators& indicators,
                               const LabelOptions& labels, const ActionOptions& options) {
  MemoryBudget budget(options.memory_limit);
  Stream stream(dataset, Labeller::demand(dataset, indicators, labels), options, budget);
  Labeller labeller(stream, labels, budget);
  const std::span<const Time> times = labeller.times();
  const std::size_t lag = Labeller::delay(labels.rules) + labels.horizon;

  ForwardReturns result;
  result.values.resize((times.size() - lag) * stream.lanes());
  for (std::size_t bar = 0; bar < times.size(); ++bar) {
    labeller.advance();
    if (bar < lag) continue;
    result.times.push_back(times[bar - lag]);
    result.end_times.push_back(times[bar]);
    labeller.write_returns(
        labels.horizon,
        std::span(result.values).subspan((bar - lag) * stream.lanes(), stream.lanes()));
  }
  result.warnings = labeller.finish();
  return result;
}

}  // namespace liushui
