#pragma once

// Checks tables of listings, corporate actions and sessions, and joins a company's two codes.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/datadir/reference_table.h"
#include "engine/market/corporate_action.h"

namespace liushui {

inline constexpr auto kListingColumns =
    std::to_array<std::string_view>({"symbol", "list_date", "delist_date"});
/// The amounts of a corporate action, each for one share.
inline constexpr auto kAmountColumns =
    std::to_array<std::string_view>({"cash", "bonus", "transfer", "rights", "rights_price"});
inline constexpr auto kActionColumns =
    std::to_array<std::string_view>({"symbol", "ex_date", "cash", "bonus", "transfer", "rights",
                                     "rights_price", "record_date", "pay_date"});

struct Listing {
  std::optional<Day> listed{};
  std::optional<Day> delisted{};
  std::string name{};
};

/// The listings by canonical symbol. A company that changed its code has one listing, under both.
std::map<std::string, Listing> read_listings(const ReferenceTable& table);

struct CorporateActions {
  /// The actions of each symbol that was asked for, by ascending ex-date.
  std::vector<std::vector<CorporateAction>> by_symbol;
  /// Every ex-date in the table, ascending.
  std::vector<Day> days;
};

/// `symbols` are of different companies, whose rows may be under either code. The rows of other
/// companies are not checked.
CorporateActions read_actions(const ReferenceTable& table, const std::vector<std::string>& symbols);

/// The days on which the table has the exchanges open, ascending.
std::vector<Day> read_sessions(const ReferenceTable& table);

}  // namespace liushui
