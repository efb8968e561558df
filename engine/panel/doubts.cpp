#include "engine/panel/doubts.h"

#include <algorithm>
#include <cmath>

#include "engine/panel/move_check.h"

namespace liushui {
namespace {

// One in 25 of a stock's ex-dates follows another within this many days.
constexpr Day kQuietDays = 90;

bool has_few_sessions(std::span<const Time> calendar) {
  constexpr int kFewSessions = 20;
  for (int count = 0; count < kFewSessions && !calendar.empty(); ++count) {
    const Time next = midnight(day_of(calendar.front()) + 1);
    calendar = {std::ranges::lower_bound(calendar, next), calendar.end()};
  }
  return calendar.empty();
}

std::vector<Day> ex_dates_in_table(const Dataset& dataset) {
  std::vector<Day> days = dataset.action_days;
  if (!days.empty()) return days;
  for (const SymbolSource& source : dataset.symbols) {
    for (const CorporateAction& action : source.actions) days.push_back(action.ex_date);
  }
  std::ranges::sort(days);
  return days;
}

}  // namespace

DoubtFinder::DoubtFinder(const Dataset& dataset, const Rulebook& rulebook,
                         std::span<const Time> calendar, Time end)
    : dataset_(dataset),
      rulebook_(rulebook),
      calendar_(calendar),
      end_(end),
      is_short_(has_few_sessions(calendar)) {
  const std::vector<Day> days = ex_dates_in_table(dataset);
  if (days.empty()) return;
  // A table of yearly dividends that starts in July says that there was none that spring.
  constexpr Day kUnderAYear = 335;
  Day lead = 0;
  for (std::size_t i = 1; i < days.size(); ++i) lead = std::max(lead, days[i] - days[i - 1]);
  table_ = {midnight(days.front() - std::min(lead, kUnderAYear)), midnight(days.back() + 1)};
}

DoubtFinder::Coverage DoubtFinder::coverage_of(const SymbolSource& source) const {
  if (!table_) return {kEarliest, dataset_.has_actions ? kLatest : kEarliest};
  if (source.actions.empty()) return {};
  return {std::min(table_->from, midnight(source.actions.front().ex_date - kQuietDays)),
          std::max(table_->until, midnight(source.actions.back().ex_date + kQuietDays + 1))};
}

bool DoubtFinder::is_allowed(const Finding& move, const SymbolSource& source) const {
  if (move.first != move.last) return false;
  const Day day = day_of(move.first);
  if (source.list_date ? day <= *source.list_date : move.flaw == Flaw::kEarlyMove) return true;
  const SecurityRules rules =
      rulebook_.rules_for(rulebook_.classify(source.symbol, source.name), day, source.list_date);
  const std::optional<BandRule> band = rules.band_rule(day, false);
  if (!band) return true;
  const int percent = move.to > move.from ? band->up_percent : band->down_percent;
  return std::abs((move.to / move.from) - 1) <= (percent / 100.0) + kMoveSlack;
}

bool DoubtFinder::ends_unexplained(const SymbolSource& source, const SymbolNotes& notes) const {
  // A stock may be suspended for a year or two before it is delisted.
  constexpr Day kLongestWait = 730;
  // Files are not all updated on one day, and one that omits suspended days may be in a suspension.
  const int grace = notes.keeps_suspended_days != 0 ? 5 : 10;
  if (notes.last_row >= end_) return false;
  const TradingCalendar& calendar = rulebook_.calendar();
  const Day last = day_of(notes.last_row);
  const auto missing_before = [&](Day day) {
    return calendar.sessions_before(day) - calendar.sessions_before(last + 1);
  };
  if (missing_before(day_of(end_) + 1) <= grace) return false;
  if (!source.delist_date) return true;
  const bool would_show_wait =
      notes.keeps_suspended_days != 0 && notes.last_traded == notes.last_row;
  return would_show_wait ? missing_before(*source.delist_date) > 6 * grace
                         : *source.delist_date - last > kLongestWait;
}

void DoubtFinder::add(Lane lane, const SymbolNotes& notes, std::span<const Finding> found,
                      Findings& out) const {
  const SymbolSource& source = dataset_.symbols[lane];
  const std::size_t earlier = out.size();
  const Coverage covered = coverage_of(source);
  for (Finding finding : found) {
    finding.lane = lane;
    if (finding.flaw == Flaw::kShortHole && table_ && covered.from <= finding.first &&
        finding.last < covered.until)
      finding.flaw = Flaw::kHole;
    if (finding.flaw == Flaw::kUnrecorded) {
      if (is_short_) finding.flaw = Flaw::kBrieflyUnrecorded;
      add_outside(out, finding, covered.from, covered.until, calendar_);
    } else if ((finding.flaw != Flaw::kMove && finding.flaw != Flaw::kEarlyMove) ||
               !is_allowed(finding, source)) {
      out.push_back(finding);
    }
  }
  if (notes.first_traded != kLatest) {
    const Security security = rulebook_.classify(source.symbol, source.name);
    if (security.pays_income_in_units) {
      const bool lists_income = std::ranges::any_of(source.actions, [](const auto& action) {
        return action.cash > Price{} || action.share_multiple() > kOne;
      });
      const Coverage paid = lists_income ? covered : Coverage{};
      add_outside(out, {Flaw::kFundIncome, lane, notes.first_traded, notes.last_traded}, paid.from,
                  paid.until, calendar_);
    }
    if (security.board != Board::kIndex && ends_unexplained(source, notes))
      out.push_back({Flaw::kBarsEnd, lane, notes.last_row, end_});
  }
  const auto own =
      std::ranges::subrange(out.begin() + static_cast<std::ptrdiff_t>(earlier), out.end());
  out.erase(std::ranges::remove_if(own, [&](const Finding& f) { return f.first > end_; }).begin(),
            out.end());
}

Findings findings_of(const Dataset& dataset, Lane lane, const Rulebook& rulebook, Time end,
                     SymbolNotes& notes, MemoryBudget& budget) {
  const Rulebook builtin;
  SymbolBars bars(dataset, dataset.symbols.at(lane), builtin, {}, budget);
  notes = bars.notes();
  Findings findings(&budget);
  DoubtFinder(dataset, rulebook, bars.calendar(), std::max(end, bars.calendar().back()))
      .add(lane, notes, bars.findings(), findings);
  return findings;
}

}  // namespace liushui
