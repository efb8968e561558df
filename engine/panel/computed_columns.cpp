#include "engine/panel/computed_columns.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/nan.h"

namespace liushui {

void ComputedColumns::add(const std::string& name, int unit, bool is_condition,
                          const std::string& symbol, std::span<const Time> times,
                          std::span<const double> values) {
  if (times.size() != values.size()) {
    fail("Indicator '", name, "' has ", values.size(), " values for the ", times.size(),
         " bars of ", symbol, ".");
  }
  Column& column = columns_[name];
  if (unit != 0) column.unit = unit;  // a symbol with no values cannot tell
  column.is_condition = is_condition;
  const std::uint64_t times_at = spool_.append(std::as_bytes(times));
  column.by_symbol[symbol] = {times_at, spool_.append(std::as_bytes(values)), times.size()};
}

void ComputedColumns::check_source(const std::string& symbol, const Path& file) const {
  const auto known = sources_.find(symbol);
  if (known != sources_.end() && known->second != fingerprint_of(file).lineage) {
    fail(display(file), " changed during the run, after its indicators were computed. Run again.");
  }
}

void ComputedColumns::set_leak(const std::string& name, WarningCase leak, std::size_t bars) {
  Column& column = columns_[name];
  column.leak = std::move(leak);
  column.leak_end = bars == 0 ? kLatest : kEarliest;
  for (const auto& [symbol, series] : column.by_symbol) {
    if (bars == 0 || series.count == 0) continue;
    Time last = 0;
    spool_.read(series.times + ((std::min(bars, series.count) - 1) * sizeof(Time)),
                std::as_writable_bytes(std::span(&last, 1)));
    column.leak_end = std::max(column.leak_end, last);
  }
}

std::optional<WarningCase> ComputedColumns::leak(const std::string& name, Time start) const {
  const Column& column = columns_.at(name);
  return column.leak_end >= start ? column.leak : std::nullopt;
}

std::vector<std::string> ComputedColumns::names() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const auto& entry : columns_) names.push_back(entry.first);
  return names;
}

void ComputedColumns::read(const std::string& name, const std::string& symbol,
                           std::span<const Time> calendar, std::span<double> out) const {
  constexpr std::size_t kChunk = 2048;
  std::ranges::fill(out, kNaN);
  const auto& by_symbol = columns_.at(name).by_symbol;
  const auto found = by_symbol.find(symbol);
  if (found == by_symbol.end()) return;
  const Series& series = found->second;
  std::array<Time, kChunk> times{};
  std::array<double, kChunk> values{};
  std::size_t row = 0;
  for (std::size_t first = 0; first < series.count && row < out.size(); first += kChunk) {
    const std::size_t count = std::min(kChunk, series.count - first);
    spool_.read(series.times + (first * sizeof(Time)),
                std::as_writable_bytes(std::span(times).first(count)));
    spool_.read(series.values + (first * sizeof(double)),
                std::as_writable_bytes(std::span(values).first(count)));
    for (std::size_t i = 0; i < count; ++i) {
      while (row < out.size() && calendar[row] < times[i]) ++row;
      if (row < out.size() && calendar[row] == times[i] && std::isfinite(values[i]))
        out[row] = values[i];
    }
  }
}

}  // namespace liushui
