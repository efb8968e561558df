#include "engine/stream/compute.h"

#include "engine/panel/data_warnings.h"
#include "engine/stream/stream.h"

namespace liushui {

Computed compute(const Dataset& dataset, const Indicators& indicators,
                 const std::vector<std::string>& expressions, const ActionOptions& options) {
  Demand demand{indicators};
  for (const std::string& text : expressions) demand.queries.push_back({text});
  MemoryBudget budget(options.memory_limit);
  Stream stream(dataset, demand, options, budget);

  Computed result;
  const auto times = stream.panel().calendar().first(stream.end_row()).subspan(stream.first_row());
  result.times.assign(times.begin(), times.end());
  std::vector<Stream::Series> series;
  for (const Query& query : demand.queries) {
    series.push_back(stream.find(query));
    result.is_condition.push_back(stream.is_condition(series.back()));
    result.values.emplace_back().reserve(times.size() * stream.lanes());
  }
  while (stream.next_row() < stream.end_row()) {
    stream.advance();
    for (std::size_t i = 0; i < series.size(); ++i) {
      const double* row = stream.values(series[i]);
      result.values[i].insert(result.values[i].end(), row, row + stream.lanes());
    }
  }
  Warnings warnings;
  warn_about_data(stream.panel(), times.back(), warnings);
  result.warnings = warnings.messages();
  return result;
}

}  // namespace liushui
