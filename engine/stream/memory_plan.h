#pragma once

#include "engine/plan/plan.h"
#include "engine/stream/options.h"
#include "engine/stream/partition_reader.h"

namespace liushui {

/// Divides a memory limit between the panel, a plan's state, its user and its partitions.
class MemoryPlan {
 public:
  MemoryPlan(const Panel& panel, const Plan& plan, std::size_t user_bytes,
             const ActionOptions& options);

  /// The least limit that is sure to be enough.
  std::size_t needed() const;
  /// Throws, giving the figure needed.
  [[noreturn]] void refuse() const;
  void check() const {
    if (needed() > limit_) refuse();
  }
  Partitioning partitioning(std::size_t threads) const;

 private:
  std::size_t reader_bytes(Partitioning partitioning) const;
  std::size_t fixed_bytes() const;

  const Panel& panel_;
  const Plan& plan_;
  std::size_t user_bytes_;
  std::size_t limit_;
  std::size_t chosen_rows_;
};

/// The most rows, in whole tiles, whose partition takes at most `bytes`; at least one tile.
std::size_t rows_that_fit(std::size_t bytes, std::size_t columns, std::size_t lanes);

}  // namespace liushui
