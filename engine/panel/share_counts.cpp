#include "engine/panel/share_counts.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "engine/panel/fields.h"

namespace liushui {
namespace {

// Up to this multiple, a step in the price may be a large cash dividend.
constexpr double kSurelyShares = 1.25;

/// The share multiple that an ex-date's prices suggest. Issues are nearly always a whole number of
/// shares for ten, and a dividend adds a little.
double multiple_by_price(const ExDate& ex_date) {
  const double ratio = ex_date.before / ex_date.after;
  if (ratio < 0.9) return ratio;
  constexpr double kRounding = 0.003;
  const double halves = std::floor((ratio * (1 + kRounding)) * 2) / 2;
  const double tenths = std::floor((ratio * (1 + kRounding)) * 10) / 10;
  if (halves > 1 && ratio < halves * 1.06) return halves;
  return tenths > 1.15 ? tenths : 1;
}

struct Issue {
  std::size_t row = 0;
  double multiple = 1;
  bool is_listed = false;
};

std::vector<Issue> issues_of(SymbolBars& bars) {
  const std::span<const Time> calendar = bars.calendar();
  const std::span<const Finding> findings = bars.findings();
  const auto has = [&](Flaw flaw, Time time) {
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.flaw == flaw && finding.first == time;
    });
  };
  std::vector<Issue> issues;
  for (const CorporateAction& action : bars.source().actions) {
    const Time time = midnight(action.ex_date);
    if (!action.has_amounts || has(Flaw::kActionSkipped, time) || time <= calendar.front())
      continue;
    const auto row = std::ranges::lower_bound(calendar, time) - calendar.begin();
    issues.push_back(
        {static_cast<std::size_t>(row), (action.share_multiple() + action.rights).value(), true});
  }
  const std::size_t listed = issues.size();
  for (const ExDate& ex_date : bars.ex_dates()) {
    const auto is_same = [&](const Issue& issue) { return issue.row == ex_date.row; };
    if (std::ranges::none_of(std::span(issues).first(listed), is_same))
      issues.push_back({ex_date.row, multiple_by_price(ex_date)});
  }
  std::erase_if(issues, [](const Issue& issue) { return issue.multiple == 1; });
  std::ranges::stable_sort(issues, {}, &Issue::row);
  return issues;
}

/// Whether `change` is nearer to `multiple` than to no change.
bool shows(double change, double multiple) {
  return std::abs(std::log(change / multiple)) < std::abs(std::log(change));
}

}  // namespace

bool is_share_count(const Column& column) {
  return column.table && column.table->fill() != TableFill::kNone &&
         !is_standard_field(column.name) && unit_of_field(column.name) == -1;
}

void restate_share_counts(SymbolBars& bars, const Table& table, std::span<double> counts) {
  // Some tables date the new count from the record date.
  constexpr Time kEarlyBy = 10 * kSecondsPerDay;
  const std::vector<Issue> issues = issues_of(bars);
  if (issues.empty()) return;
  const std::span<const Time> calendar = bars.calendar();
  const std::vector<std::size_t> published = table.first_rows(bars.source().symbol, calendar);
  auto issue = issues.begin();
  auto next = published.begin();
  double count = kNaN;
  double multiple = 1;
  bool is_sure = true;
  /// The table's latest change that no ex-date accounts for.
  double change = 1;
  Time changed = calendar.front();
  for (std::size_t row = 0; row < counts.size(); ++row) {
    for (; issue != issues.end() && issue->row <= row; ++issue) {
      if (calendar[row] - changed <= kEarlyBy && shows(change, issue->multiple)) continue;
      multiple *= issue->multiple;
      is_sure &= issue->is_listed || std::abs(std::log(issue->multiple)) > std::log(kSurelyShares);
    }
    next = std::lower_bound(next, published.end(), row);
    if (next != published.end() && *next == row) {
      // A report that comes out after the ex-date may still give the count at its quarter's end.
      const double latest = counts[row] / std::exchange(count, counts[row]);
      const bool is_stale =
          multiple != 1 && is_sure && std::abs(latest - 1) < 0.02 && !shows(latest, multiple);
      if (!is_stale) {
        if (latest != 1) std::tie(change, changed) = std::pair(latest / multiple, calendar[row]);
        multiple = 1;
        is_sure = true;
      }
    }
    counts[row] *= multiple;
  }
}

}  // namespace liushui
