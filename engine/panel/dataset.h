#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/file.h"
#include "engine/base/time.h"
#include "engine/base/warnings.h"
#include "engine/market/corporate_action.h"

namespace liushui {

class ComputedColumns;
class Rulebook;
class Table;
struct Outline;
struct Persisted;

enum class Prices : std::uint8_t {
  /// The files hold traded prices. Windows and holdings are restated on ex-dates.
  kRaw,
  /// The files hold adjusted prices, which are traded as they are.
  kAdjusted,
  /// The files hold traded prices, which are adjusted as they are read (qfq, hfq).
  kForwardFromRaw,
  kBackwardFromRaw,
};

struct SymbolSource {
  /// Canonical.
  std::string symbol;
  Path file;
  /// For minute bars: daily raw bars that supply ex-dates, ST status and limits. May be empty.
  Path daily_file{};
  std::optional<Day> list_date{};
  std::optional<Day> delist_date{};
  /// By ascending ex-date.
  std::vector<CorporateAction> actions{};
  /// The short name that it trades under, which tells the rules of newer funds. May be empty.
  std::string name{};
  /// After a change of code: the bars stored under the former one, which supply the dates before
  /// `file` and `daily_file` begin. Each may be empty.
  Path former_file{};
  Path former_daily_file{};
};

/// Says where bars are and how to read them. Making one reads no bars.
struct Dataset {
  /// One daily `<symbol>.parquet` for each symbol.
  static Dataset from_folder(const Path& folder);

  std::vector<SymbolSource> symbols{};
  /// 0 for daily bars.
  int bar_minutes = 0;
  Prices prices = Prices::kRaw;
  /// Whether corporate actions were supplied, even if these symbols had none.
  bool has_actions = false;
  /// Every ex-date in the table that the actions came from, ascending, which shows how far that
  /// table reaches. If this is empty, the symbols' own actions are taken for the whole table.
  std::vector<Day> action_days{};
  /// The doubts that do not stop an action, but head its warnings.
  Accepted accepted{};
  /// QKA's reading: symbols stay in the order given, filler rows are bars, nothing is restated.
  bool verbatim = false;
  /// A field that only some files have is NaN for the others, rather than an error.
  bool allows_missing_fields = false;
  /// Empty: $LIUSHUI_CACHE, else the user's cache folder.
  Path cache_dir{};
  /// Indicators that were computed outside the engine. May be null.
  std::shared_ptr<const ComputedColumns> computed{};
  /// Each is loaded when an expression first names it.
  std::map<std::string, std::function<std::shared_ptr<const Table>()>> tables{};
  /// Gives the data set of one symbol that is not in this one, for `of`, or throws. May be empty.
  std::function<Dataset(const std::string& symbol)> find_symbol{};
  /// For fields such as `listed_days`. Null: the built-in rules. A backtest uses its own.
  std::shared_ptr<const Rulebook> rulebook{};
  /// May be null.
  std::shared_ptr<const Persisted> persisted{};
  /// For work that is spread over machines. May be null.
  std::shared_ptr<const Outline> outline{};

  bool is_daily() const { return bar_minutes == 0; }
  int bars_per_session() const {
    constexpr int kSessionMinutes = 240;
    return is_daily() ? 1 : std::max(1, kSessionMinutes / bar_minutes);
  }
  bool restates() const { return prices == Prices::kRaw && !verbatim; }
  bool derives_prices() const {
    return prices == Prices::kForwardFromRaw || prices == Prices::kBackwardFromRaw;
  }
};

}  // namespace liushui
