#include "engine/datadir/reference.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/nan.h"
#include "engine/base/text.h"
#include "engine/datadir/spelling.h"
#include "engine/market/code_changes.h"

namespace liushui {
namespace {

bool has_column(const ReferenceTable& table, std::string_view column) {
  return std::ranges::count(table.columns, column) > 0;
}

void require_column(const ReferenceTable& table, std::string_view column) {
  if (has_column(table, column)) return;
  fail(table.name, " has no '", column, "' column. It has: ", join(table.columns, ", "), ".");
}

/// A column that the table lacks counts as blank.
std::vector<double> days_in(const ReferenceTable& table, const std::string& column) {
  return has_column(table, column) ? table.days(column) : std::vector(table.rows, kNaN);
}

std::vector<double> numbers_in(const ReferenceTable& table, const std::string& column) {
  return has_column(table, column) ? table.numbers(column) : std::vector(table.rows, kNaN);
}

std::optional<Day> day_unless_blank(double day) {
  return std::isnan(day) ? std::nullopt : std::optional(static_cast<Day>(day));
}

/// Ascending, without blanks or repeats.
std::vector<Day> distinct_days(const std::vector<double>& cells) {
  std::set<Day> days;
  for (const double cell : cells) {
    if (!std::isnan(cell)) days.insert(static_cast<Day>(cell));
  }
  return {days.begin(), days.end()};
}

/// A column such as cash_per_10 must not be passed over as if it were a remark.
void refuse_near_misses(const ReferenceTable& table, std::span<const std::string_view> read) {
  const std::vector<std::string> known(read.begin(), read.end());
  std::vector<std::string> absent = known;
  std::erase_if(absent, [&](const std::string& name) { return has_column(table, name); });
  for (const std::string& column : table.columns) {
    if (std::ranges::count(known, column) > 0) continue;
    const auto is_start = [&](const std::string& name) { return column.starts_with(name); };
    if (std::ranges::any_of(absent, is_start) || find_near_miss(column, absent) != nullptr) {
      fail(table.name, " has the column '", column,
           "', which would be ignored. Rename or drop it. The columns read are ", join(known, ", "),
           "; amounts are per share.");
    }
  }
}

/// Throws for the first row that `is_bad`, naming it as the table spells it.
template <class Test>
void refuse_rows(const ReferenceTable& table, std::string_view problem, Test is_bad) {
  constexpr std::string_view kMidnight = " 00:00:00";
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (!is_bad(row)) continue;
    std::string cells = table.texts("symbol")[row];
    if (has_column(table, "ex_date")) cells += " " + table.texts("ex_date")[row];
    if (cells.ends_with(kMidnight)) cells.resize(cells.size() - kMidnight.size());
    fail(table.name, ": the row for ", trim(cells), " ", problem, ".");
  }
}

/// Some vendors delist the former code, and list the current one, on the day of the change.
Listing listing_across(const CodeChange& change, const std::map<std::string, Listing>& listings) {
  constexpr Day kNear = 30;
  const auto under = [&](const std::string& code) {
    return listings.contains(code) ? listings.at(code) : Listing{};
  };
  const Listing before = under(change.former);
  const Listing after = under(change.current);
  Listing whole{.delisted = after.delisted, .name = after.name.empty() ? before.name : after.name};
  for (const std::optional<Day> day : {before.listed, after.listed}) {
    if (day && std::abs(*day - change.day) > kNear) {
      whole.listed = std::min(*day, whole.listed.value_or(kLastDay));
    }
  }
  if (!listings.contains(change.current) && before.delisted > change.day + kNear) {
    whole.delisted = before.delisted;
  }
  return whole;
}

/// An action for each row, with only its dates.
std::vector<CorporateAction> read_action_dates(const ReferenceTable& table) {
  const std::vector<double> ex = days_in(table, "ex_date");
  const std::vector<double> record = days_in(table, "record_date");
  const std::vector<double> pay = days_in(table, "pay_date");
  refuse_rows(table, "has no ex_date. Drop plans that were not carried out",
              [&](std::size_t row) { return std::isnan(ex[row]); });
  refuse_rows(table, "has a record_date that is not before its ex_date",
              [&](std::size_t row) { return record[row] >= ex[row]; });
  std::vector<CorporateAction> actions;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const auto ex_date = static_cast<Day>(ex[row]);
    actions.push_back({ex_date, day_unless_blank(record[row]).value_or(ex_date - 1),
                       static_cast<Day>(std::fmax(pay[row], ex[row]))});
  }
  return actions;
}

/// A blank amount is 0, unless all of a row's are blank: such a row records only its date.
void read_action_amounts(const ReferenceTable& table, std::span<CorporateAction> actions) {
  constexpr double kMostPerShare = 1e6;
  std::array<std::vector<double>, kAmountColumns.size()> amounts;
  for (CorporateAction& action : actions) action.has_amounts = false;
  for (std::size_t column = 0; column < amounts.size(); ++column) {
    amounts[column] = numbers_in(table, std::string(kAmountColumns[column]));
    for (std::size_t row = 0; row < table.rows; ++row) {
      if (std::isnan(amounts[column][row])) {
        amounts[column][row] = 0;
      } else if (kAmountColumns[column] != "rights_price") {
        actions[row].has_amounts = true;
      }
    }
  }
  const std::vector<double>& cash = amounts[0];
  const std::vector<double>& bonus = amounts[1];
  const std::vector<double>& transfer = amounts[2];
  const std::vector<double>& rights = amounts[3];
  refuse_rows(table, "has negative cash or rights",
              [&](std::size_t row) { return cash[row] < 0 || rights[row] < 0; });
  refuse_rows(table, "leaves no shares: bonus + transfer must exceed -1",
              [&](std::size_t row) { return bonus[row] + transfer[row] <= -1; });
  refuse_rows(table, "has an amount that is not per share", [&](std::size_t row) {
    return std::ranges::any_of(
        amounts, [&](const auto& column) { return std::abs(column[row]) > kMostPerShare; });
  });
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (!actions[row].has_amounts) continue;
    actions[row].set_amounts(cash[row], bonus[row], transfer[row], rights[row], amounts[4][row]);
  }
}

/// Whose action a row is.
struct RowOwner {
  /// The company's place among the symbols that were asked for.
  std::size_t place = 0;
  bool is_former_code = false;
};

std::map<std::string, RowOwner> owners_by_code(const std::vector<std::string>& symbols) {
  std::map<std::string, RowOwner> owners;
  for (std::size_t place = 0; place < symbols.size(); ++place) {
    const std::vector<std::string> codes = codes_of(symbols[place]);
    for (const std::string& code : codes) owners[code] = {place, code != codes.front()};
  }
  return owners;
}

}  // namespace

std::map<std::string, Listing> read_listings(const ReferenceTable& table) {
  require_column(table, "symbol");
  if (!has_column(table, "delist_date")) require_column(table, "list_date");
  refuse_near_misses(table, kListingColumns);
  const std::vector<double> listed = days_in(table, "list_date");
  const std::vector<double> delisted = days_in(table, "delist_date");
  refuse_rows(table, "is delisted before it is listed",
              [&](std::size_t row) { return delisted[row] < listed[row]; });
  const std::vector<std::string> names =
      has_column(table, "name") ? table.texts("name") : std::vector<std::string>(table.rows);
  const std::vector<std::string> symbols = table.symbols();

  std::map<std::string, Listing> as_given;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const Listing listing{day_unless_blank(listed[row]), day_unless_blank(delisted[row]),
                          names[row]};
    const Listing& first = as_given.try_emplace(symbols[row], listing).first->second;
    if (first.listed != listing.listed || first.delisted != listing.delisted) {
      fail(table.name, " has two different rows for ", symbols[row], ". Keep one.");
    }
  }
  std::map<std::string, Listing> listings = as_given;
  for (const std::string& symbol : symbols) {
    if (const CodeChange* change = find_code_change(symbol)) {
      listings[change->former] = listings[change->current] = listing_across(*change, as_given);
    }
  }
  return listings;
}

CorporateActions read_actions(const ReferenceTable& table,
                              const std::vector<std::string>& symbols) {
  require_column(table, "symbol");
  require_column(table, "ex_date");
  refuse_near_misses(table, kActionColumns);
  if (std::ranges::none_of(kAmountColumns,
                           [&](std::string_view name) { return has_column(table, name); })) {
    fail(table.name, " has none of the per-share columns ",
         join({kAmountColumns.begin(), kAmountColumns.end()}, ", "), ".");
  }
  const std::map<std::string, RowOwner> by_code = owners_by_code(symbols);
  const std::vector<std::string> codes = table.symbols();
  std::vector<std::size_t> rows;
  std::vector<RowOwner> owners;
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (const auto owner = by_code.find(codes[row]); owner != by_code.end()) {
      rows.push_back(row);
      owners.push_back(owner->second);
    }
  }
  CorporateActions found{std::vector<std::vector<CorporateAction>>(symbols.size()),
                         distinct_days(table.days("ex_date"))};
  const ReferenceTable wanted = table.select(rows);
  std::vector<CorporateAction> actions = read_action_dates(wanted);
  read_action_amounts(wanted, actions);

  // In this order, a row under the current code comes just before the former code's of its day.
  std::map<std::tuple<std::size_t, Day, bool>, CorporateAction> in_order;
  refuse_rows(
      wanted, "repeats an ex-date. Drop the copy, or add the two into one row",
      [&](std::size_t row) {
        const auto [place, is_former_code] = owners[row];
        return !in_order.try_emplace({place, actions[row].ex_date, is_former_code}, actions[row])
                    .second;
      });
  for (const auto& [key, action] : in_order) {
    std::vector<CorporateAction>& kept = found.by_symbol[std::get<0>(key)];
    if (kept.empty() || kept.back().ex_date != action.ex_date) {
      kept.push_back(action);
    } else if (!kept.back().has_amounts && action.has_amounts) {
      kept.back() = action;  // the former code's row counts only if it says more
    }
  }
  return found;
}

std::vector<Day> read_sessions(const ReferenceTable& table) {
  require_column(table, "date");
  std::vector<double> days = table.days("date");
  for (const char* flag : {"is_open", "is_trading_day"}) {
    const std::vector<double> is_open = numbers_in(table, flag);
    for (std::size_t row = 0; row < table.rows; ++row) {
      if (is_open[row] == 0) days[row] = kNaN;
    }
  }
  return distinct_days(days);
}

}  // namespace liushui
