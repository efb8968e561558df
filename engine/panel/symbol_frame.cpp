#include "engine/panel/symbol_frame.h"

#include "engine/panel/fields.h"
#include "engine/panel/symbol_bars.h"

namespace liushui {

SymbolFrame read_symbol_frame(const Dataset& dataset, std::size_t symbol,
                              const Rulebook& rulebook) {
  const SymbolSource& source = dataset.symbols.at(symbol);
  fingerprint_of(source.file);  // for its plainer errors
  MemoryBudget unlimited;
  SymbolBars bars(dataset, source, rulebook, {}, unlimited);
  SymbolFrame frame;
  std::vector<std::size_t> rows;
  std::span<const ExDate> ahead = dataset.restates() ? bars.ex_dates() : std::span<const ExDate>();
  double factor = 1;
  for (std::size_t row = 0; row < bars.calendar().size(); ++row) {
    for (; !ahead.empty() && ahead.front().row == row; ahead = ahead.subspan(1)) {
      factor = ahead.front().restate(factor, -1);
    }
    if (bars.traded()[row] == 0) continue;
    rows.push_back(row);
    frame.times.push_back(bars.calendar()[row]);
    frame.factor.push_back(factor);
  }
  frame.values.reserve(rows.size() * (bars.file().fields().size() + 1));
  const auto add = [&](const std::string& name, const std::string& field, int unit) {
    const std::span<const double> values = bars.read(field);
    frame.names.push_back(name);
    frame.units.push_back(unit);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      frame.values.push_back(ExDate{.after = frame.factor[i]}.restate(values[rows[i]], unit));
    }
  };
  for (const std::string& field : bars.file().fields()) {
    if (field != "raw_close") add(bars.file().stored_name(field), field, unit_of_field(field));
  }
  if (dataset.restates()) add("raw_close", "close", 0);
  return frame;
}

std::vector<std::string> stored_fields(const Path& path, bool daily) {
  fingerprint_of(path);  // for its plainer errors
  MemoryBudget unlimited;
  const BarFile file(path, daily, unlimited);
  std::vector<std::string> names;
  for (const std::string& field : file.fields()) names.push_back(file.stored_name(field));
  return names;
}

}  // namespace liushui
