#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/panel/cache.h"
#include "engine/panel/tiles.h"

namespace liushui {

/// Names, each with the text of its expression.
using Indicators = std::map<std::string, std::string, std::less<>>;

/// Indicators whose values are kept between actions. It never changes once it is shared. Tiles are
/// found by lineage, so those of data that has since changed are passed over.
struct Persisted {
  struct HeldFile {
    std::vector<std::byte> bytes;
    TileRun tiles;
  };

  Indicators indicators;
  /// Whether tiles that are not in memory are kept in the cache, rather than computed each time.
  bool uses_disk = true;
  std::map<Hash, HeldFile> in_memory{};
  std::size_t memory_bytes = 0;
  /// The cache entries that were made for it.
  std::vector<Path> files{};
  /// The indicators that could not be kept.
  std::vector<std::string> left_out{};
};

}  // namespace liushui
