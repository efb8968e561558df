#pragma once

#include <future>
#include <vector>

#include "engine/kernels/operator.h"
#include "engine/panel/panel.h"

namespace liushui {

struct Partitioning {
  std::size_t rows = 1;
  /// Reads the next partition on a second thread, which takes a second buffer.
  bool read_ahead = false;
};

/// Hands out a panel's rows in order, holding one partition of them at a time.
class PartitionReader {
 public:
  PartitionReader(const Panel& panel, const std::vector<Column>& columns, std::size_t first,
                  std::size_t end, Partitioning partitioning, MemoryBudget& budget);

  static std::size_t bytes(std::size_t columns, std::size_t lanes, Partitioning partitioning);

  /// The next row of each column, valid until the next call.
  Inputs next();

 private:
  void load(std::size_t first, double* partition) const;
  double* partition(std::size_t index) const;

  const Panel& panel_;
  const std::vector<Column>& columns_;
  std::size_t next_;
  std::size_t end_;
  Partitioning partitioning_;
  Scratch<double> values_;
  Scratch<std::byte> tiles_;
  std::vector<const double*> row_;
  std::size_t served_ = 0;
  /// Last, so that it is waited for before the buffers go.
  std::future<void> reading_;
};

}  // namespace liushui
