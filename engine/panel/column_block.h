#pragma once

#include <algorithm>

#include "engine/base/symbol.h"
#include "engine/panel/tiles.h"

namespace liushui {

/// Room for some rows of one column across all symbols. They stay encoded until they are read.
class ColumnBlock {
 public:
  ColumnBlock(std::size_t rows, std::size_t lanes, MemoryBudget& budget)
      : lanes_(lanes),
        group_bytes_(group_bytes(rows, lanes)),
        memory_(groups(lanes) * group_bytes_, budget),
        runs_(groups(lanes), &budget) {}

  static std::size_t bytes(std::size_t rows, std::size_t lanes) {
    return groups(lanes) * (group_bytes(rows, lanes) + sizeof(TileRun));
  }

  TileRun& run(std::size_t group) { return runs_[group]; }
  std::span<std::byte> memory(std::size_t group) {
    return memory_.span().subspan(group * group_bytes_, group_bytes_);
  }

  /// Decodes one cell. `row` is a position in the calendar.
  double at(std::size_t row, Lane lane) const {
    return runs_[lane / kGroupWidth].at(row, lane % kGroupWidth);
  }
  const void* address_of(std::size_t row, Lane lane) const {
    return runs_[lane / kGroupWidth].address_of(row, lane % kGroupWidth);
  }
  void decode_row(std::size_t row, double* out, Unscale unscale) const {
    for (std::size_t first = 0; first < lanes_; first += kGroupWidth) {
      runs_[first / kGroupWidth].decode_row(
          row, {out + first, std::min(kGroupWidth, lanes_ - first)}, unscale);
    }
  }

 private:
  static std::size_t groups(std::size_t lanes) { return (lanes + kGroupWidth - 1) / kGroupWidth; }
  static std::size_t group_bytes(std::size_t rows, std::size_t lanes) {
    return TileRun::capacity(rows, std::min(lanes, kGroupWidth));
  }

  std::size_t lanes_;
  std::size_t group_bytes_;
  Scratch<std::byte> memory_;
  Buffer<TileRun> runs_;
};

}  // namespace liushui
