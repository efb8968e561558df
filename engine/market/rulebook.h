#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/base/money.h"
#include "engine/market/funds.h"
#include "engine/market/limits.h"
#include "engine/market/lots.h"
#include "engine/market/rule_table.h"
#include "engine/market/trading_calendar.h"

namespace liushui {

struct StampDuty {
  Rate buy;
  Rate sell;

  bool operator==(const StampDuty&) const = default;
};

struct TransferFee {
  Rate of_value;
  Price per_share;
  Money minimum;

  bool operator==(const TransferFee&) const = default;
};

struct DividendTax {
  /// The rates for shares held up to a month, up to a year, and longer.
  std::array<Rate, 3> by_holding_period{};
  /// The rate that is taken at payment. The rest of the tax is due on sale.
  Rate withheld;
};

struct Settlement {
  bool t_plus_one = true;
  /// Bonus shares cannot be sold on the ex-date itself.
  bool new_shares_locked = false;
  /// The shares of a rights issue cannot be sold on the ex-date itself.
  bool rights_locked = false;

  bool operator==(const Settlement&) const = default;
};

/// How far a price may move on an ordinary day. A percentage of 0 means no limit.
struct DailyLimit {
  int percent = 0;
  int st_percent = 0;
  bool inward = false;

  bool operator==(const DailyLimit&) const = default;
};

/// The limits of a new listing's first sessions. Percentages of 0 mean no limit.
struct ListingPeriod {
  Day last_day = kFirstDay;
  int up_percent = 0;
  int down_percent = 0;

  bool operator==(const ListingPeriod&) const = default;
};

/// Classes of securities whose spreads are alike, by which slippage is set.
enum class Asset : std::uint8_t { kStock, kFund, kBondFund, kMoneyFund };
inline constexpr std::size_t kAssets = 4;

/// Everything that applies to one security on one day.
struct SecurityRules {
  /// The last day on which these rules are sure to hold.
  Day valid_to = kFirstDay;
  Asset asset = Asset::kStock;
  Price tick;
  LotRule lot;
  DailyLimit limit;
  int least_limit_ticks = 0;
  ListingPeriod listing;
  Settlement settlement;
  StampDuty stamp_duty;
  TransferFee transfer_fee;

  /// The price limit on that day, if there is one.
  std::optional<BandRule> band_rule(Day day, bool is_st) const;

  bool operator==(const SecurityRules&) const = default;
};

/// The exchanges' rules as dated tables: the built-in ones, and whatever is added over them.
class Rulebook {
 public:
  /// A copy of the built-in rules.
  Rulebook();
  /// The built-in rules themselves, which are parsed once.
  static const Rulebook& builtin();

  /// Adds rows to a table. Where they overlap earlier rows, they win.
  void extend(std::string_view table, std::string_view csv);
  /// Replaces the calendar from the first to the last of `sessions`, which ascend.
  void set_sessions(std::span<const Day> sessions);
  /// Whether neither `extend` nor `set_sessions` has been called.
  bool is_builtin() const { return is_builtin_; }

  /// Finds a symbol's board. `name` is the short name that the security trades under, if that is
  /// known.
  Security classify(std::string_view canonical_symbol, std::string_view name = {}) const;
  SecurityRules rules_for(const Security& security, Day day, std::optional<Day> list_date) const;
  Price tick(const Security& security, Day day) const { return sizes_.find(security, day).tick; }
  DividendTax dividend_tax(const Security& security, Day record_date) const {
    return dividend_tax_.find(security, record_date);
  }
  const TradingCalendar& calendar() const { return calendar_; }

 private:
  struct Sizes {
    Price tick;
    LotRule lot;
  };
  struct ListingRule {
    int sessions = 0;
    int up_percent = 0;
    int down_percent = 0;
  };

  struct FromText {};

  explicit Rulebook(FromText /*tag*/);

  void classify_fund(Security& fund, std::string_view name) const;
  void add_row(std::string_view table, const RuleRow& row);
  ListingPeriod listing_period(const Security& security, Day list_date) const;

  /// The rows of `boards`, last first. The built-in table ends with stocks, so they are found
  /// soonest.
  std::vector<Scope> boards_;
  FundCodes funds_;
  /// The funds that added rows give a limit or a settlement.
  std::vector<Scope> funds_with_added_rules_;
  DatedTable<DailyLimit> limits_;
  DatedTable<int> limit_step_;
  DatedTable<ListingRule> listings_;
  DatedTable<Sizes> sizes_;
  DatedTable<Settlement> settlement_;
  DatedTable<StampDuty> stamp_duty_;
  DatedTable<TransferFee> transfer_fee_;
  DatedTable<DividendTax> dividend_tax_;
  TradingCalendar calendar_;
  bool is_builtin_ = true;
};

}  // namespace liushui
