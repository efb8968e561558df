#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace liushui {

/// A symbol's position in a run: its column in the panel and its vector lane.
using Lane = std::uint32_t;

/// Any vendor's spelling (sh.600000, SH600000, 600000.XSHG, 600000) as 600000.SH. Bare digits
/// name the stock or fund, never an index that shares them. An index that only China Securities
/// Index publishes is 932000.CSI or H00300.CSI. Text that is no A-share code comes back unchanged.
std::string canonical_symbol(std::string_view spelling);

/// "SH", "SZ", "BJ" or "CSI" for a canonical symbol, else empty.
std::string_view exchange_of(std::string_view canonical);

}  // namespace liushui
