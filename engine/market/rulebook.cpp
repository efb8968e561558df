#include "engine/market/rulebook.h"

#include "engine/base/error.h"
#include "engine/base/symbol.h"
#include "engine/base/text.h"
#include "engine/market/builtin_tables.h"

namespace liushui {
namespace {

Rate rate(const RuleRow& row, std::string_view column) {
  return Rate::of(row.number(column, 0, 1));
}

int percent(const RuleRow& row, std::string_view column) {
  return row.text(column).empty() ? 0 : row.whole(column, 1, 1000);
}

DailyLimit read_limit(const RuleRow& row) {
  row.require("percent");
  const std::string_view rounding = row.text("rounding");
  if (!rounding.empty() && rounding != "half_up" && rounding != "inward") {
    row.reject("rounding", "half_up or inward");
  }
  const int normal = percent(row, "percent");
  const int st = percent(row, "st_percent");
  return {normal, st == 0 ? normal : st, rounding == "inward"};
}

DividendTax read_dividend_tax(const RuleRow& row) {
  return {{rate(row, "within_month"), rate(row, "within_year"), rate(row, "over_year")},
          rate(row, "withheld")};
}

Settlement read_settlement(const RuleRow& row) {
  const auto is_set = [&](std::string_view column) { return row.whole(column, 0, 1) == 1; };
  return {is_set("sell_after"), is_set("new_shares_after"),
          is_set(row.text("rights_after").empty() ? "new_shares_after" : "rights_after")};
}

Asset asset_of(const Security& security) {
  if (!security.fund) return Asset::kStock;
  switch (*security.fund) {
    case FundKind::kBond: return Asset::kBondFund;
    case FundKind::kMoney:
    case FundKind::kMoneyAccruing: return Asset::kMoneyFund;
    default: return Asset::kFund;
  }
}

std::vector<std::string> header_of(std::string_view table) {
  std::vector<std::string> names;
  for (const auto& [name, csv] : builtin_tables()) {
    if (name == table) return split_cells(csv.substr(0, csv.find('\n')));
    names.emplace_back(name);
  }
  fail("Unknown rule table '", table, "'.", suggest(table, names));
}

}  // namespace

std::optional<BandRule> SecurityRules::band_rule(Day day, bool is_st) const {
  BandRule rule{.inward = limit.inward, .least_ticks = least_limit_ticks};
  if (day <= listing.last_day) {
    rule.up_percent = listing.up_percent;
    rule.down_percent = listing.down_percent;
  } else {
    rule.up_percent = rule.down_percent = is_st ? limit.st_percent : limit.percent;
  }
  return rule.up_percent == 0 ? std::nullopt : std::optional(rule);
}

Rulebook::Rulebook() : Rulebook(builtin()) {}

Rulebook::Rulebook(FromText /*tag*/) {
  for (const auto& [name, csv] : builtin_tables()) extend(name, csv);
  funds_with_added_rules_.clear();
  is_builtin_ = true;
}

const Rulebook& Rulebook::builtin() {
  static const Rulebook kBuiltin{FromText{}};
  return kBuiltin;
}

void Rulebook::extend(std::string_view table, std::string_view csv) {
  is_builtin_ = false;
  for (const RuleRow& row : RuleRow::parse(table, csv, header_of(table))) add_row(table, row);
}

void Rulebook::set_sessions(std::span<const Day> sessions) {
  is_builtin_ = false;
  calendar_.set_sessions(sessions);
}

void Rulebook::add_row(std::string_view table, const RuleRow& row) {
  constexpr int kLargestLot = 1'000'000;
  const Scope scope = row.scope();
  const bool is_for_funds = scope.board == Board::kFund || !scope.code_prefix.empty();
  if ((table == "limits" || table == "settlement") && is_for_funds && !scope.fund) {
    funds_with_added_rules_.push_back(scope);
  }
  if (table == "boards") {
    if (!scope.board) row.reject("board", "the name of a board");
    boards_.insert(boards_.begin(), scope);
  } else if (table == "funds") {
    if (!scope.fund) row.reject("fund", "a kind of fund, such as cross_border");
    funds_.add(scope, *scope.fund);
  } else if (table == "closures") {
    const Day first = row.day("from");
    if (row.day("to") - first > 366) row.reject("to", "within a year of 'from'");
    calendar_.close(first, scope.to);
  } else if (table == "limits") {
    limits_.add(scope, read_limit(row));
  } else if (table == "limit_step") {
    limit_step_.add(scope, row.whole("ticks", 0, 100));
  } else if (table == "listings") {
    const int up = percent(row, "up_percent");
    listings_.add(scope, {row.whole("sessions", 0, 250), up,
                          up == 0 ? 0 : row.whole("down_percent", 1, 100)});
  } else if (table == "lots") {
    sizes_.add(scope, {Price::of(row.number("tick", 1e-6, 100)),
                       {row.whole("minimum", 1, kLargestLot), row.whole("step", 1, kLargestLot)}});
  } else if (table == "settlement") {
    settlement_.add(scope, read_settlement(row));
  } else if (table == "stamp_duty") {
    stamp_duty_.add(scope, {rate(row, "buy"), rate(row, "sell")});
  } else if (table == "transfer_fee") {
    transfer_fee_.add(scope, {rate(row, "of_value"), Price::of(row.number("per_share", 0, 1)),
                              Money::of(row.number("minimum", 0, 1e6))});
  } else {
    dividend_tax_.add(scope, read_dividend_tax(row));
  }
}

Security Rulebook::classify(std::string_view canonical_symbol, std::string_view name) const {
  const std::string_view exchange = exchange_of(canonical_symbol);
  if (exchange.empty()) return {"SZ", "", Board::kMain, false};
  Security security{std::string(exchange),
                    std::string(canonical_symbol.substr(0, canonical_symbol.find('.')))};
  for (const Scope& row : boards_) {
    security.board = row.board.value_or(Board::kMain);
    if (!row.covers(security)) continue;
    if (security.board == Board::kFund) classify_fund(security, name);
    return security;
  }
  return {"SZ", security.code, Board::kMain, false};
}

void Rulebook::classify_fund(Security& fund, std::string_view name) const {
  std::optional<FundKind> kind = funds_.find(fund);
  if (!kind) kind = fund_kind_by_name(fund, name);
  fund.fund = kind.value_or(FundKind::kOrdinary);
  fund.pays_income_in_units = kind == FundKind::kMoney;
  fund.has_assumed_rules =
      !kind && std::ranges::none_of(funds_with_added_rules_,
                                    [&](const Scope& row) { return row.covers(fund); });
}

ListingPeriod Rulebook::listing_period(const Security& security, Day list_date) const {
  const ListingRule rule = listings_.find(security, list_date);
  if (rule.sessions == 0) return {};
  Day last_day = list_date;
  for (int session = 1; session < rule.sessions; ++session) {
    last_day = calendar_.next_session(last_day);
  }
  return {last_day, rule.up_percent, rule.down_percent};
}

SecurityRules Rulebook::rules_for(const Security& security, Day day,
                                  std::optional<Day> list_date) const {
  SecurityRules rules;
  Day& valid_to = rules.valid_to = kLastDay;
  const Sizes sizes = sizes_.find(security, day, valid_to);
  rules.asset = asset_of(security);
  rules.tick = sizes.tick;
  rules.lot = sizes.lot;
  rules.limit = limits_.find(security, day, valid_to);
  rules.least_limit_ticks = limit_step_.find(security, day, valid_to);
  rules.settlement = settlement_.find(security, day, valid_to);
  rules.stamp_duty = stamp_duty_.find(security, day, valid_to);
  rules.transfer_fee = transfer_fee_.find(security, day, valid_to);
  // Bars from before the listing, as on Beijing's predecessor market, are not its first sessions.
  if (list_date && day < *list_date) {
    valid_to = std::min(valid_to, *list_date - 1);
  } else if (list_date) {
    const ListingPeriod listing = listing_period(security, *list_date);
    if (day <= listing.last_day) {
      rules.listing = listing;
      valid_to = std::min(valid_to, listing.last_day);
    }
  }
  return rules;
}

}  // namespace liushui
