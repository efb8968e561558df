#pragma once

// A tile file holds one column of one group of adjacent symbols: an 8-byte scale, then tiles of
// `kTileRows` dates, each date-major and followed by its checksum.

#include <cstdint>
#include <memory>
#include <span>

#include "engine/base/file.h"
#include "engine/base/memory.h"
#include "engine/store/hash.h"

namespace liushui {

inline constexpr std::size_t kGroupWidth = 64;
inline constexpr std::size_t kTileRows = 32;
inline constexpr std::size_t kLargestTile = (kGroupWidth * kTileRows * sizeof(double)) + 8;

struct TileShape {
  std::size_t rows = 0;
  std::size_t width = 0;
};

/// Finds the scale at which every value seen is exactly a 32-bit integer, which halves a file.
class ScaleFinder {
 public:
  void see(std::span<const double> values);
  /// 1, 100 or 1000; 0 if the values must stay doubles.
  std::uint64_t scale() const;

 private:
  std::size_t candidate_ = 0;
  bool has_large_ = false;
};

class TileWriter {
 public:
  static constexpr std::size_t kBufferBytes = 4 * kLargestTile;

  TileWriter(const Path& path, const Hash& key, std::size_t width, std::uint64_t scale,
             MemoryBudget& budget);

  /// Appends `rows` dates from symbol-major `values`, whose symbols lie `stride` apart. Every call
  /// but the last passes a multiple of `kTileRows`.
  void append(const double* values, std::size_t stride, std::size_t rows);
  void publish();

 private:
  void flush();

  std::unique_ptr<File> file_;
  Hash key_;
  std::size_t width_;
  std::uint64_t scale_;
  std::uint64_t tiles_ = 0;
  std::uint64_t offset_ = 0;
  Buffer<std::byte> pending_;
  std::size_t filled_ = 0;
};

/// Where rows go: `stride` values apart, from `values` on.
struct RowTarget {
  double* values = nullptr;
  std::size_t stride = 0;
};

/// Decodes `count` rows from `first` on. False if the file is missing or damaged. `scratch` holds
/// at least `kLargestTile` bytes.
[[nodiscard]] bool read_tiles(const Path& path, const Hash& key, TileShape shape, std::size_t first,
                              std::size_t count, RowTarget target, std::span<std::byte> scratch);

}  // namespace liushui
