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
  /// For shares held up to a month, up to a year, and longer.
  std::array<Rate, 3> by_holding_period{};
  /// Taken at payment; the rest is due on sale.
  Rate withheld;
};

struct Settlement {
  bool t_plus_one = true;
  /// Bonus shares cannot be sold on the ex-date itself.
  bool new_shares_locked = false;
  /// The same for the shares of a rights issue.
  bool rights_locked = false;

  bool operator==(const Settlement&) const = default;
};

/// A percentage of 0 means no limit.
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

/// Securities whose spreads are alike.
enum class Asset : std::uint8_t { kStock, kFund, kBondFund, kMoneyFund };
inline constexpr std::size_t kAssets = 4;

/// Everything that applies to one security on one day.
struct SecurityRules {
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

  /// Empty if there is no limit that day.
  std::optional<BandRule> band_rule(Day day, bool is_st) const;

  bool operator==(const SecurityRules&) const = default;
};

/// The exchanges' rules as dated tables: the built-in ones, and whatever is added over them.
class Rulebook {
 public:
  Rulebook();

  /// Adds rows to a table. Where they overlap earlier rows, they win.
  void extend(std::string_view table, std::string_view csv);
  void set_sessions(std::span<const Day> sessions) { calendar_.set_sessions(sessions); }

  /// `name` is the short name that the security trades under, if that is known.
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
  /// Parsed once, since rulebooks are made often.
  static const Rulebook& builtin();

  void classify_fund(Security& fund, std::string_view name) const;
  void add_row(std::string_view table, const RuleRow& row);
  ListingPeriod listing_period(const Security& security, Day list_date) const;

  /// Newest first. Stocks come last in the built-in table, so that they are found soonest.
  std::vector<Scope> boards_;
  FundCodes funds_;
  /// The funds that added rows give a limit or a settlement.
  std::vector<Scope> settled_funds_;
  DatedTable<DailyLimit> limits_;
  DatedTable<int> limit_step_;
  DatedTable<ListingRule> listings_;
  DatedTable<Sizes> sizes_;
  DatedTable<Settlement> settlement_;
  DatedTable<StampDuty> stamp_duty_;
  DatedTable<TransferFee> transfer_fee_;
  DatedTable<DividendTax> dividend_tax_;
  TradingCalendar calendar_;
};

}  // namespace liushui
