#include "engine/research/forward_returns.h"

namespace liushui {

ForwardReturns forward_returns(const Dataset& dataset, const Indicators& indicators,
                               const LabelOptions& labels, const ActionOptions& options) {
  MemoryBudget budget(options.memory_limit);
  Stream stream(dataset, ForwardReturnTracker::request(dataset, indicators, labels), options,
                budget);
  ForwardReturnTracker tracker(stream, labels, budget);
  const std::span<const Time> times = tracker.times();
  const std::size_t lag = ForwardReturnTracker::delay(labels.rules) + labels.horizon;

  ForwardReturns result;
  result.values.resize((times.size() - lag) * stream.lanes());
  for (std::size_t bar = 0; bar < times.size(); ++bar) {
    tracker.advance();
    if (bar < lag) continue;
    result.times.push_back(times[bar - lag]);
    result.end_times.push_back(times[bar]);
    tracker.write_returns(
        labels.horizon,
        std::span(result.values).subspan((bar - lag) * stream.lanes(), stream.lanes()));
  }
  result.warnings = tracker.finish();
  return result;
}

}  // namespace liushui
