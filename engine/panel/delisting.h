#pragma once

#include "engine/panel/symbol_bars.h"
#include "engine/panel/table.h"

namespace liushui {

/// The first row of the period that ends in `delist_date`, or the number of rows. It begins at a
/// resumption: one at which the ST mark fell away, or a long one if the last name has 退.
std::size_t delisting_start(SymbolBars& bars, Day delist_date, const TradingCalendar& sessions);

/// Whether a short name says that the stock is being delisted.
inline bool is_delisting_name(std::string_view name) {
  return name.find("退") != std::string_view::npos;
}

/// Writes 1 on the rows of a symbol's delisting period (退市整理期), and 0 on the others. A stored
/// `is_delisting` says so; else a dated name, or `delisting_start`. `bars` and `names` may be null.
void read_delisting(const std::string& symbol, SymbolBars* bars, const Table* names,
                    std::span<const Time> calendar, const TradingCalendar& sessions,
                    std::span<double> out);

}  // namespace liushui
