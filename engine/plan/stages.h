#pragma once

// What a plan looks like from outside, for `explain`.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/plan.h"

namespace liushui {

/// Operators that need only one symbol's bars, or only one date's. A shuffle lies between two
/// stages, though one machine pipelines them all in a single pass.
struct Stage {
  bool is_by_date = false;
  std::map<std::string, std::size_t> operators{};
};

/// The plan's stages. The first is by symbol, and their axes alternate.
std::vector<Stage> stages_of(const Plan& plan);
/// The earliest stage in which each node can run.
std::vector<std::size_t> stage_of_each_node(const Plan& plan);
/// A stage as text, such as "by date: rank (2), zscore".
std::string describe_stage(const Stage& stage);

/// The most traded bars before a row that its values depend on, or nothing if there is no bound.
std::optional<std::size_t> warm_up_bars(const Plan& plan, int bars_per_session);

/// The windows whose input mixes units, such as "ts_mean over 5 bars".
std::vector<std::string> unrestated_windows(const Plan& plan);

}  // namespace liushui
