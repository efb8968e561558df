#pragma once

#include <string>
#include <vector>

#include "engine/panel/held_tiles.h"
#include "engine/plan/query.h"

namespace liushui {

/// Indicators whose values are kept between actions. It never changes once it is shared. Tiles are
/// found by lineage, so those of data that has since changed are ignored.
struct Persisted {
  Indicators indicators;
  /// Whether tiles that are not in memory are kept in the cache, rather than computed each time.
  bool uses_disk = true;
  HeldTiles in_memory{};
  std::size_t memory_bytes = 0;
  /// The cache entries that were written for these indicators.
  std::vector<Path> files{};
  /// The indicators that could not be kept.
  std::vector<std::string> left_out{};
};

}  // namespace liushui
