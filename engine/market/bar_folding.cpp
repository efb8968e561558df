#include "engine/market/bar_folding.h"

#include <array>
#include <utility>

namespace liushui {

std::optional<FoldRule> fold_rule_of(std::string_view field) {
  constexpr auto kRules = std::to_array<std::pair<std::string_view, FoldRule>>({
      {"open", FoldRule::kOpen},
      {"high", FoldRule::kHigh},
      {"low", FoldRule::kLow},
      {"preclose", FoldRule::kFirstBar},
      {"close", FoldRule::kLast},
      {"factor", FoldRule::kLast},
      {"is_st", FoldRule::kLast},
      {"up_limit", FoldRule::kLast},
      {"down_limit", FoldRule::kLast},
      {"volume", FoldRule::kSum},
      {"amount", FoldRule::kSum},
      {"turn", FoldRule::kSum},
      {"tradestatus", FoldRule::kMaximum},
      {"vwap", FoldRule::kVolumeWeighted},
  });
  for (const auto& [name, rule] : kRules) {
    if (name == field) return rule;
  }
  return std::nullopt;
}

std::vector<double> fold_field(const BarsToFold& bars, FoldRule rule,
                               std::span<const double> values) {
  std::vector<double> folded;
  double so_far = kNaN;
  FoldTotals totals;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double volume = bars.volume[row];
    so_far = fold_bar(rule, so_far, values[row], volume, totals);
    totals = {fold_bar(FoldRule::kLast, totals.close, bars.close[row], volume, totals),
              fold_bar(FoldRule::kSum, totals.volume, volume, volume, totals)};
    if (row + 1 == values.size() || bars.ends[row + 1] != bars.ends[row]) {
      folded.push_back(finish_fold(rule, std::exchange(so_far, kNaN), std::exchange(totals, {})));
    }
  }
  return folded;
}

}  // namespace liushui
