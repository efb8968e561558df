#pragma once

#include <vector>

#include "engine/plan/passes.h"
#include "engine/plan/plan.h"

namespace liushui {

/// The rows in a partition of a symbol outside the data set.
inline constexpr std::size_t kOtherSymbolRows = 32 * kTileRows;

/// When a plan's nodes are computed, and into which buffers.
struct Schedule {
  /// Operators with state run on every row, with all that they read. The rest, such as
  /// cross-sections, run only when an output is asked for, unless `reads_every_row`.
  Schedule(const Plan& plan, const Passes& passes, bool reads_every_row = false);

  /// The nodes that run on every row, in order.
  std::vector<NodeId> each_row;
  /// For each node but the columns, its row buffer.
  std::vector<std::size_t> buffer_of;
  std::size_t buffers = 0;
};

/// An upper bound on the memory that evaluating a plan takes, its columns aside.
std::size_t state_bytes(const Plan& plan, const Passes& passes, std::size_t lanes,
                        bool reads_every_row = false);

}  // namespace liushui
