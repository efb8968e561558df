#pragma once

#include <string>
#include <vector>

#include "engine/datadir/folder.h"
#include "engine/panel/dataset.h"

namespace liushui {

/// What `Dataset::open` is to read. The names and defaults are those of Python's `Data`.
struct DatadirOptions {
  /// Codes in any vendor's spelling. Empty: every stored symbol of `kinds`.
  std::vector<std::string> symbols{};
  /// 1d, 1m, 5m, 15m, 30m, 60m or 1h.
  std::string period = "1d";
  /// bfq, qfq or hfq. Empty: raw bars if their ex-dates can be known, or if there are no others.
  std::string adjust{};
  /// A folder in the datadir. Empty: the only one that has the bars, or else baostock.
  std::string source{};
  /// stock, fund, index, convertible or b_share. Empty: the stocks, else the funds, else all.
  std::vector<std::string> kinds{};
  /// Empty: $LIUSHUI_CACHE, else the user's cache folder.
  Path cache_dir{};
  /// The doubts that do not stop an action, but head its warnings.
  Accepted accept{};
  DatadirHooks hooks{};
};

}  // namespace liushui
