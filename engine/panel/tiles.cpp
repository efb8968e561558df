#include "engine/panel/tiles.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "engine/base/nan.h"

namespace liushui {
namespace {

constexpr std::array<std::uint64_t, 4> kScales{1, 100, 1000, 0};
constexpr std::int32_t kMissing = std::numeric_limits<std::int32_t>::min();
constexpr std::size_t kWord = sizeof(std::uint64_t);

/// Rounds without a library call, so that loops over it vectorize. Exact below 2^51.
double nearest(double value) {
  constexpr double kShift = 0x1.8p52;
  return (value + kShift) - kShift;
}

std::size_t tile_bytes(std::size_t rows, std::size_t width, std::uint64_t scale) {
  return (rows * width * (scale == 0 ? sizeof(double) : sizeof(std::int32_t))) + kWord;
}

/// Ties a tile to its file, place and scale, so that it is valid nowhere else.
std::uint64_t seed_of(const Hash& key, std::uint64_t tile, std::uint64_t scale) {
  return key.low + (tile << 16U) + scale;
}

bool is_exact(std::span<const double> values, double scale, double largest) {
  // Counted in lanes of doubles, which is a form that compilers vectorize.
  constexpr std::size_t kLanes = 8;
  std::array<double, kLanes> misses{};
  const auto miss = [=](double value) {
    return std::abs((nearest(value * scale) / scale) - value) > 0 || std::abs(value) > largest
               ? 1.0
               : 0.0;
  };
  for (; values.size() >= kLanes; values = values.subspan(kLanes)) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) misses[lane] += miss(values[lane]);
  }
  for (const double value : values) misses[0] += miss(value);
  return std::ranges::count(misses, 0) == kLanes;
}

template <class Cell, class Encode>
void transpose(const double* values, std::size_t stride, TileShape shape, std::byte* out,
               Encode encode) {
  std::array<Cell, kTileRows> cells{};
  for (std::size_t lane = 0; lane < shape.width; ++lane) {
    std::transform(values + (lane * stride), values + (lane * stride) + shape.rows, cells.data(),
                   encode);
    for (std::size_t row = 0; row < shape.rows; ++row) {
      std::memcpy(out + (((row * shape.width) + lane) * sizeof(Cell)), &cells[row], sizeof(Cell));
    }
  }
}

void decode_row(const std::byte* cells, std::size_t width, std::uint64_t scale, double* out) {
  if (scale == 0) {
    std::memcpy(out, cells, width * sizeof(double));
    return;
  }
  const auto divisor = static_cast<double>(scale);
  for (std::size_t lane = 0; lane < width; ++lane) {
    std::int32_t cell = 0;
    std::memcpy(&cell, cells + (lane * sizeof cell), sizeof cell);
    const double value = cell;
    out[lane] = (value == kMissing ? kNaN : value) / divisor;
  }
}

}  // namespace

void ScaleFinder::see(std::span<const double> values) {
  constexpr double kMost = std::numeric_limits<std::int32_t>::max();
  // Values that passed at a smaller scale pass at a larger one, unless they are too big for it.
  constexpr double kFitsEveryScale = kMost / 1000;
  while (kScales.at(candidate_) != 0) {
    const auto scale = static_cast<double>(kScales.at(candidate_));
    if (is_exact(values, scale, has_large_ ? kMost / scale : kFitsEveryScale)) return;
    if (has_large_) break;
    has_large_ = is_exact(values, scale, kMost / scale);
    if (has_large_) return;
    ++candidate_;
  }
  candidate_ = kScales.size() - 1;
}

std::uint64_t ScaleFinder::scale() const { return kScales.at(candidate_); }

TileWriter::TileWriter(const Path& path, const Hash& key, std::size_t width, std::uint64_t scale,
                       MemoryBudget& budget)
    : file_(File::draft(path)),
      key_(key),
      width_(width),
      scale_(scale),
      pending_(kBufferBytes, &budget) {
  std::memcpy(pending_.data(), &scale, kWord);
  filled_ = kWord;
}

void TileWriter::append(const double* values, std::size_t stride, std::size_t rows) {
  for (std::size_t first = 0; first < rows; first += kTileRows) {
    const TileShape shape{std::min(kTileRows, rows - first), width_};
    const std::size_t size = tile_bytes(shape.rows, width_, scale_);
    if (filled_ + size > pending_.size()) flush();
    std::byte* tile = pending_.data() + filled_;
    if (scale_ == 0) {
      transpose<double>(values + first, stride, shape, tile, [](double value) { return value; });
    } else {
      transpose<std::int32_t>(
          values + first, stride, shape, tile, [scale = static_cast<double>(scale_)](double value) {
            return static_cast<std::int32_t>(std::isnan(value) ? kMissing : nearest(value * scale));
          });
    }
    const std::uint64_t sum = checksum({tile, size - kWord}, seed_of(key_, tiles_++, scale_));
    std::memcpy(tile + size - kWord, &sum, kWord);
    filled_ += size;
  }
}

void TileWriter::flush() {
  file_->write_at(offset_, {pending_.data(), filled_});
  offset_ += std::exchange(filled_, 0);
}

void TileWriter::publish() {
  flush();
  file_->publish();
}

bool read_tiles(const Path& path, const Hash& key, TileShape shape, std::size_t first,
                std::size_t count, RowTarget target, std::span<std::byte> scratch) {
  const std::unique_ptr<File> file = File::open(path);
  std::uint64_t scale = 0;
  if (!file || !file->read_at(0, std::as_writable_bytes(std::span(&scale, 1)))) return false;
  if (std::ranges::count(kScales, scale) == 0) return false;

  const std::size_t full = tile_bytes(kTileRows, shape.width, scale);
  const std::size_t row_bytes = (full - kWord) / kTileRows;
  const std::size_t end_tile = (first + count + kTileRows - 1) / kTileRows;
  const auto size_of = [&](std::size_t tile) {
    return tile_bytes(std::min(kTileRows, shape.rows - (tile * kTileRows)), shape.width, scale);
  };
  std::span<std::byte> loaded;
  for (std::size_t tile = first / kTileRows; tile < end_tile; ++tile) {
    if (loaded.empty()) {
      const std::size_t tiles = std::min(end_tile - tile, scratch.size() / full);
      loaded = scratch.first(((tiles - 1) * full) + size_of(tile + tiles - 1));
      if (!file->read_at(kWord + (tile * full), loaded)) return false;
    }
    const Bytes cells = loaded.first(size_of(tile) - kWord);
    const std::uint64_t sum = checksum(cells, seed_of(key, tile, scale));
    if (std::memcmp(&sum, cells.data() + cells.size(), kWord) != 0) return false;
    const std::size_t end_row = std::min(first + count, (tile + 1) * kTileRows);
    for (std::size_t row = std::max(first, tile * kTileRows); row < end_row; ++row) {
      decode_row(cells.data() + (row % kTileRows * row_bytes), shape.width, scale,
                 target.values + ((row - first) * target.stride));
    }
    loaded = loaded.subspan(cells.size() + kWord);
  }
  return true;
}

}  // namespace liushui
