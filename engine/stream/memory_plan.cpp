#include "engine/stream/memory_plan.h"

#include <algorithm>

namespace liushui {
namespace {

// Larger partitions save no more time.
constexpr std::size_t kLargestPartition = 32 * kMegabyte;
constexpr std::size_t kMostTiles = 8;

}  // namespace

std::size_t rows_that_fit(std::size_t bytes, std::size_t columns, std::size_t lanes) {
  const std::size_t tile_bytes = columns * lanes * kTileRows * sizeof(double);
  return std::clamp<std::size_t>(std::min(bytes, kLargestPartition) / tile_bytes, 1, kMostTiles) *
         kTileRows;
}

MemoryPlan::MemoryPlan(const Panel& panel, const Plan& plan, std::size_t user_bytes,
                       const ActionOptions& options)
    : panel_(panel),
      plan_(plan),
      user_bytes_(user_bytes),
      limit_(options.memory_limit),
      chosen_rows_(std::min(options.partition_rows, panel.calendar().size())) {}

std::size_t MemoryPlan::reader_bytes(Partitioning partitioning) const {
  return PartitionReader::bytes(plan_.columns().size(), panel_.lanes(), partitioning);
}

// The shuffle's share stays free throughout, for columns first read in mid-run and for repairs.
std::size_t MemoryPlan::fixed_bytes() const {
  return panel_.resident_bytes() + panel_.shuffle_bytes() + plan_.state_bytes(panel_.lanes()) +
         user_bytes_;
}

std::size_t MemoryPlan::needed() const {
  return std::max(panel_.survey_bytes(),
                  fixed_bytes() + reader_bytes({std::max<std::size_t>(chosen_rows_, 1)}));
}

void MemoryPlan::refuse() const {
  throw MemoryLimitError(
      concat("memory_limit=", format_bytes(limit_), " is too small: this plan needs ",
             format_bytes(needed()), ". Raise it, or use fewer symbols",
             chosen_rows_ > 0 ? ", a smaller partition_rows" : "", " or shorter windows."));
}

Partitioning MemoryPlan::partitioning(std::size_t threads) const {
  const std::size_t spare = limit_ - fixed_bytes();
  // A third is left for history, late requests, and the account as it grows.
  const std::size_t share = spare / 3 * 2;
  const std::size_t rows = chosen_rows_ > 0 ? chosen_rows_
                                            : rows_that_fit(threads > 1 ? share / 2 : share,
                                                            plan_.columns().size(), panel_.lanes());
  return {rows, threads > 1 && reader_bytes({rows, true}) <= spare};
}

}  // namespace liushui
