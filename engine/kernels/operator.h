#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "engine/base/memory.h"
#include "engine/base/time.h"
#include "engine/kernels/lane_kernels.h"
#include "engine/panel/ex_date.h"

namespace liushui {

/// A symbol that trades again after `missed` absent rows.
struct Resumption {
  Lane lane = 0;
  std::uint32_t missed = 0;
};

/// What is the same for every operator on one row.
struct Row {
  Time time = 0;
  /// NaN where the symbol is absent.
  const double* close = nullptr;
  std::span<const ExDate> ex_dates;
  std::span<const Resumption> resumptions;
  /// For each symbol, the rows that it has missed since it last traded, this one left out.
  std::span<const std::uint32_t> missed;
};

struct OperatorSetup {
  const LaneKernels& kernels;
  MemoryBudget& budget;
  std::size_t lanes = 0;
  /// The window's length, for operators that have one.
  std::size_t length = 0;
  /// What restates the input on an ex-date; 0 leaves it alone.
  int unit = 0;
  int bars_per_session = 1;
};

using Inputs = std::span<const double* const>;

/// Computes one row from its inputs' rows. One with state must be given every row, in order.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  virtual void compute(const Row& row, Inputs inputs, double* out) = 0;
};

}  // namespace liushui
