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
  /// The byte offset of a row's values in a column. One row past the end gives the end of the
  /// values.
  std::size_t offset_of(std::size_t row, std::size_t column) const {
    return sizeof(TileExtent) + ((((row - first_row) * columns) + column) * lanes * sizeof(double));
  }
  std::size_t values_end() const { return offset_of(first_row + rows, 0); }
};

/// Writes a tile. Its bytes are the extent, the values by row, column and lane, and then the
/// ex-dates within it.
class StageTileWriter {
 public:
  explicit StageTileWriter(const TileExtent& extent);

  /// Appends one row of one column. Call it row by row, and within a row column by column.
  void add_values(const double* values);
  /// Keeps the ex-date if its lane, counted in the whole data set, is one of this tile's.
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
  /// The tile's ex-dates, by row and then by lane.
  std::vector<ExDate> ex_dates() const;

 private:
  Bytes bytes_;
  TileExtent extent_;
};

}  // namespace liushui
