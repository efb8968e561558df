#pragma once

#include <map>
#include <vector>

#include "engine/panel/tiles.h"

namespace liushui {

/// A whole tile file that is kept in memory. `tiles` points into `bytes`.
struct HeldFile {
  std::vector<std::byte> bytes;
  TileRun tiles;
};

/// Tile files that are kept in memory, by the lineage in their cache keys.
using HeldTiles = std::map<Hash, HeldFile>;

}  // namespace liushui
