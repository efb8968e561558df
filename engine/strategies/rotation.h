#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/backtest/strategy.h"

namespace liushui {

struct RotationOptions {
  std::string score;
  std::size_t top = 0;
  /// The number of bars between rebalancings, unless `at_end_of` is given.
  std::size_t every = 1;
  std::optional<Span> at_end_of{};
  /// A condition on what may be held. It also narrows the score's cross-sections.
  std::string universe{};
  /// A holding stays while its rank is at most this. 0 means `top`.
  std::size_t hold = 0;
  /// The share of equity to invest: a number or an expression, from 0 to 1.
  std::string exposure = "1";
  Indicators indicators{};
};

/// Holds the `top` highest scores, each at `exposure / top` of equity.
class Rotation : public Strategy {
 public:
  explicit Rotation(RotationOptions options);

  Indicators indicators() const override { return options_.indicators; }
  std::vector<Query> queries() const override;
  void on_start(Context& context) override;
  void on_bar(Context& context) override;
  void on_finish(Context& context) override;

 private:
  struct Candidate {
    double score;
    Lane lane;

    /// Sorts the higher score first, and breaks ties by lane.
    bool operator<(const Candidate& other) const {
      return score != other.score ? score > other.score : lane < other.lane;
    }
  };

  Query score_query() const { return {options_.score, options_.universe}; }
  void rank_candidates(Context& context);
  void prefer_holdings(const Account& account);

  RotationOptions options_;
  Context::Series score_ = 0;
  Context::Series exposure_ = 0;
  std::optional<Context::Series> universe_;
  std::size_t bars_ = 0;
  bool has_rebalanced_ = false;
  bool has_had_candidates_ = false;
  std::vector<Candidate> candidates_;
};

}  // namespace liushui
