#pragma once

#include "engine/panel/symbol_bars.h"
#include "engine/panel/table.h"

namespace liushui {

/// Writes 1 on the rows of a symbol's delisting period (退市整理期), and 0 on the others. A stored
/// `is_delisting` says so; else a name with 退, or an ST mark that fell away at a resumption
/// shortly before `delist_date`. `bars` and `names` may be null.
void read_delisting(const std::string& symbol, SymbolBars* bars, const Table* names,
                    std::span<const Time> calendar, const TradingCalendar& sessions,
                    std::span<double> out);

}  // namespace liushui
