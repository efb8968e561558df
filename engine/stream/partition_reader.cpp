#include "engine/stream/partition_reader.h"

#include <algorithm>

namespace liushui {
namespace {

constexpr std::size_t kTileBuffer = 4 * kLargestTile;

std::size_t cells(std::size_t columns, std::size_t lanes, Partitioning partitioning) {
  return columns * lanes * partitioning.rows * (partitioning.read_ahead ? 2 : 1);
}

}  // namespace

PartitionReader::PartitionReader(const Panel& panel, const std::vector<Column>& columns,
                                 std::size_t first, std::size_t end, Partitioning partitioning,
                                 MemoryBudget& budget)
    : panel_(panel),
      columns_(columns),
      next_(first),
      end_(end),
      partitioning_(partitioning),
      values_(cells(columns.size(), panel.lanes(), partitioning), budget),
      tiles_(kTileBuffer, budget),
      row_(columns.size()) {}

std::size_t PartitionReader::bytes(std::size_t columns, std::size_t lanes,
                                   Partitioning partitioning) {
  return (cells(columns, lanes, partitioning) * sizeof(double)) + kTileBuffer;
}

double* PartitionReader::partition(std::size_t index) const {
  const std::size_t buffer = partitioning_.read_ahead ? index % 2 : 0;
  return values_.data() + (buffer * cells(columns_.size(), panel_.lanes(), {partitioning_.rows}));
}

// Partitions start at multiples of their size, so that they share no tile if that is whole tiles.
void PartitionReader::load(std::size_t first, double* partition) const {
  const std::size_t offset = first % partitioning_.rows;
  const std::size_t count = std::min(partitioning_.rows - offset, end_ - first);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    double* rows = partition + (((i * partitioning_.rows) + offset) * panel_.lanes());
    panel_.read(columns_[i], first, count, rows, tiles_.span());
  }
}

Inputs PartitionReader::next() {
  const std::size_t index = next_ / partitioning_.rows;
  const std::size_t offset = next_ % partitioning_.rows;
  if (offset == 0 || served_ == 0) {
    if (reading_.valid()) {
      reading_.get();
    } else {
      load(next_, partition(index));
    }
    const std::size_t following = (index + 1) * partitioning_.rows;
    if (partitioning_.read_ahead && following < end_) {
      reading_ = std::async(std::launch::async,
                            [this, following, index] { load(following, partition(index + 1)); });
    }
  }
  for (std::size_t i = 0; i < row_.size(); ++i) {
    row_[i] = partition(index) + (((i * partitioning_.rows) + offset) * panel_.lanes());
  }
  ++next_;
  ++served_;
  return row_;
}

}  // namespace liushui
