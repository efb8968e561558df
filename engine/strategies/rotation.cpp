#include "engine/strategies/rotation.h"

#include <algorithm>

#include "engine/backtest/participant.h"
#include "engine/base/nan.h"

namespace liushui {

Rotation::Rotation(RotationOptions options) : options_(std::move(options)) {
  if (options_.top == 0 || options_.every == 0)
    fail("Rotation needs top and every to be at least 1.");
  if (options_.hold == 0) options_.hold = options_.top;
  if (options_.hold < options_.top) {
    fail("Rotation's hold is ", options_.hold, ", but must be at least top, which is ",
         options_.top, ".");
  }
}

std::vector<Query> Rotation::queries() const {
  std::vector<Query> queries{score_query(), {options_.exposure}};
  if (!options_.universe.empty()) queries.push_back({options_.universe});
  return queries;
}

void Rotation::on_start(Context& context) {
  bars_ = 0;
  has_rebalanced_ = has_had_candidates_ = false;
  Participant& participant = Participant::of(context);
  score_ = participant.find_numbers(score_query());
  exposure_ = participant.find_numbers({options_.exposure});
  if (!options_.universe.empty()) universe_ = participant.find_numbers({options_.universe});
}

void Rotation::rank_candidates(Context& context) {
  const std::span<const double> scores = context.values(score_);
  std::span<const double> members;
  if (universe_) members = context.values(*universe_);
  const auto keep_best = [&] {
    if (candidates_.size() <= options_.hold) return;
    const auto last = candidates_.begin() + static_cast<std::ptrdiff_t>(options_.hold - 1);
    std::ranges::nth_element(candidates_, last, std::less());
    candidates_.resize(options_.hold);
  };
  const Market& market = Participant::of(context).market();
  candidates_.clear();
  double to_beat = kNaN;
  for (Lane lane = 0; lane < scores.size(); ++lane) {
    // A table can give a score to a symbol that has no bar, so `traded` is checked too.
    if (scores[lane] <= to_beat || std::isnan(scores[lane]) || !market.traded(lane) ||
        market.is_barred(lane) || !(members.empty() || is_true(members[lane]))) {
      continue;
    }
    candidates_.push_back({scores[lane], lane});
    if (candidates_.size() / 2 < options_.hold) continue;
    keep_best();
    to_beat = candidates_.back().score;
  }
  keep_best();
  std::ranges::sort(candidates_, std::less());
}

void Rotation::prefer_holdings(const Account& account) {
  if (candidates_.size() <= options_.top) return;
  std::ranges::stable_partition(
      candidates_, [&](const Candidate& candidate) { return account.holds(candidate.lane); });
  candidates_.resize(options_.top);
}

void Rotation::on_bar(Context& context) {
  const bool is_due =
      options_.at_end_of ? context.is_last(*options_.at_end_of) : bars_++ % options_.every == 0;
  if (!is_due) return;
  Participant& participant = Participant::of(context);
  rank_candidates(context);
  has_rebalanced_ = true;
  if (candidates_.empty() && has_had_candidates_) participant.warn_now(WarningCode::kNoCandidates);
  has_had_candidates_ |= !candidates_.empty();
  prefer_holdings(context.account());
  const std::span<const double> exposures = context.values(exposure_);
  std::vector<TargetWeight> weights;
  for (const auto& [score, lane] : candidates_) {
    const double exposure = exposures[lane];
    if (exposure < 0 || exposure > 1) {
      fail("Rotation's exposure \"", options_.exposure, "\" is ", exposure, " on ",
           format_time(context.now()), ", but must be from 0 to 1.");
    }
    if (std::isnan(exposure)) {
      participant.warn(WarningCode::kExposureNan);
    } else {
      weights.push_back({lane, exposure / static_cast<double>(options_.top), score});
    }
  }
  context.target(weights);
}

void Rotation::on_finish(Context& context) {
  Participant& participant = Participant::of(context);
  if (participant.orders().placed() > 0 || has_had_candidates_) return;
  participant.warn(has_rebalanced_ ? WarningCode::kNeverCandidates : WarningCode::kNeverRebalanced);
}

}  // namespace liushui
