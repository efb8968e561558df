#pragma once

#include <string>
#include <vector>

#include "engine/market/rulebook.h"
#include "engine/panel/dataset.h"
#include "engine/store/hash.h"

namespace liushui {

/// One symbol's traded bars, whole, for code outside the engine. It is outside any budget.
struct SymbolFrame {
  /// The lineage of the file when it was read.
  Hash lineage;
  std::vector<Time> times;
  /// The columns' names as the file spells them, and `raw_close` where prices were back-adjusted.
  std::vector<std::string> names;
  /// The values, column by column.
  std::vector<double> values;
  /// The power of the ratio that restates each column.
  std::vector<int> units;
  /// What each row's prices were multiplied by.
  std::vector<double> factor;
};

/// Reads one symbol's bars. Raw prices are back-adjusted, so that a window over them sees no
/// ex-date.
SymbolFrame read_symbol_frame(const Dataset& dataset, std::size_t symbol, const Rulebook& rulebook);

/// A file's numeric columns, as it spells them.
std::vector<std::string> stored_fields(const Path& path, bool daily);

}  // namespace liushui
