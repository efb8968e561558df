#include "engine/panel/transposer.h"

#include <algorithm>

namespace liushui {
namespace {

constexpr std::size_t kBlockRows = 16 * kTileRows;

std::size_t block_cells(TileShape shape) { return shape.width * std::min(shape.rows, kBlockRows); }

}  // namespace

Transposer::Transposer(std::size_t columns, TileShape shape, bool in_memory,
                       const Path& scratch_folder, MemoryBudget& budget)
    : columns_(columns),
      shape_(shape),
      in_memory_(in_memory),
      budget_(budget),
      spool_(scratch_folder),
      memory_(in_memory ? columns * shape.rows * shape.width : block_cells(shape), budget),
      scales_(columns) {}

std::size_t Transposer::least_bytes(TileShape shape) {
  return (block_cells(shape) * sizeof(double)) + TileWriter::kBufferBytes;
}

void Transposer::add(std::span<const double> values) {
  scales_[added_ % columns_].see(values);
  if (in_memory_) {
    std::ranges::copy(values, memory_.data() + (added_ * shape_.rows));
  } else {
    spool_.append(std::as_bytes(values));
  }
  ++added_;
}

void Transposer::write(std::size_t column, const Path& path, const Hash& key,
                       const CancelPoint& cancel_point) {
  TileWriter writer(path, key, shape_.width, scales_[column].scale(), budget_);
  for (std::size_t first = 0; first < shape_.rows; first += kBlockRows) {
    cancel_point();
    const std::size_t rows = std::min(kBlockRows, shape_.rows - first);
    const std::size_t start = (column * shape_.rows) + first;
    const std::size_t stride = columns_ * shape_.rows;
    if (in_memory_) {
      writer.append(memory_.data() + start, stride, rows);
      continue;
    }
    for (std::size_t lane = 0; lane < shape_.width; ++lane) {
      spool_.read((start + (lane * stride)) * sizeof(double),
                  std::as_writable_bytes(memory_.span().subspan(lane * rows, rows)));
    }
    writer.append(memory_.data(), rows, rows);
  }
  writer.publish();
}

}  // namespace liushui
