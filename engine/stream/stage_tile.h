#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/file.h"
#include "engine/panel/ex_date.h"

namespace liushui {

/// The cells of one band of rows and one group of symbols, and the columns that cross a shuffle.
struct TileExtent {
  std::uint64_t first_row = 0;
  std::uint64_t rows = 0;
  std::uint64_t first_lane = 0;
  std::uint64_t lanes = 0;
  std::uint64_t columns = 0;

  bool operator==(const TileExtent&) const = default;
  /// Of the end of the values, for `row` equal to `first_row + rows`.
  std::size_t offset_of(std::size_t row, std::size_t column) const {
    return sizeof(TileExtent) + ((((row - first_row) * columns) + column) * lanes * sizeof(double));
  }
  std::size_t values_end() const { return offset_of(first_row + rows, 0); }
};

/// Its bytes are the extent, the values by row, column and lane, and then the ex-dates within it.
class StageTileWriter {
 public:
  explicit StageTileWriter(const TileExtent& extent);

  /// By row, then column.
  void add_values(const double* values);
  /// Keeps it if its lane, counted in the whole data set, is one of this tile's.
  void add_ex_date(const ExDate& ex_date);
  std::vector<std::byte> finish();

 private:
  TileExtent extent_;
  std::vector<std::byte> bytes_;
  std::vector<ExDate> ex_dates_;
};

class StageTileReader {
 public:
  /// Throws unless the bytes are the expected tile's. They must outlive this.
  StageTileReader(Bytes bytes, const TileExtent& expected);

  const TileExtent& extent() const { return extent_; }
  void copy_values(std::size_t row, std::size_t column, double* into) const;
  /// By row, then lane.
  std::vector<ExDate> ex_dates() const;

 private:
  Bytes bytes_;
  TileExtent extent_;
};

}  // namespace liushui
