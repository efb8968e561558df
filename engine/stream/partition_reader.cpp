#include "engine/stream/partition_reader.h"

#include <algorithm>

namespace liushui {

PartitionReader::PartitionReader(const Panel& panel, const std::vector<Column>& columns,
                                 std::size_t first, std::size_t end, Partitioning partitioning,
                                 MemoryBudget& budget)
    : panel_(panel),
      columns_(columns),
      next_(first),
      end_(end),
      partition_rows_(partitioning.rows),
      decoded_(columns.size() * panel.lanes(), budget),
      decoded_at_(columns.size()) {
  while (current_.size() < columns.size()) {
    current_.emplace_back(partitioning.rows, panel.lanes(), budget);
    if (partitioning.read_ahead) ahead_.emplace_back(partitioning.rows, panel.lanes(), budget);
  }
}

std::size_t PartitionReader::bytes(std::size_t columns, std::size_t lanes,
                                   Partitioning partitioning) {
  const std::size_t blocks =
      ColumnBlock::bytes(partitioning.rows, lanes) * (partitioning.read_ahead ? 2 : 1);
  return columns * (blocks + (lanes * sizeof(double)));
}

// Partitions end on multiples of their size, so that they share no tile if that is whole tiles.
void PartitionReader::load(std::size_t first, std::vector<ColumnBlock>& blocks) const {
  const std::size_t count = std::min(partition_rows_ - (first % partition_rows_), end_ - first);
  for (std::size_t i = 0; i < columns_.size(); ++i)
    panel_.read(columns_[i], first, count, blocks[i]);
}

void PartitionReader::turn_partition() {
  if (reading_.valid()) {
    reading_.get();
    current_.swap(ahead_);
  } else {
    load(next_, current_);
  }
  loaded_until_ = ((next_ / partition_rows_) + 1) * partition_rows_;
  if (!ahead_.empty() && loaded_until_ < end_) {
    reading_ =
        std::async(std::launch::async, [this, first = loaded_until_] { load(first, ahead_); });
  }
}

void PartitionReader::advance() {
  if (next_ >= loaded_until_) turn_partition();
  ++next_;
}

const double* PartitionReader::column(std::size_t index) {
  double* row = decoded_.data() + (index * panel_.lanes());
  if (std::exchange(decoded_at_[index], next_) != next_) current_[index].decode_row(next_ - 1, row);
  return row;
}

}  // namespace liushui
