#pragma once

#include "engine/panel/column.h"
#include "engine/panel/symbol_bars.h"

namespace liushui {

/// Whether the column is a table of share counts that last, such as `total_shares`.
bool is_share_count(const Column& column);

/// Multiplies each of a table's `counts` by the new shares of the ex-dates since it was published.
void restate_share_counts(SymbolBars& bars, const Table& table, std::span<double> counts);

}  // namespace liushui
