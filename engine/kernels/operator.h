#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "engine/base/memory.h"
#include "engine/base/time.h"
#include "engine/kernels/lane_kernels.h"
#include "engine/kernels/presence.h"
#include "engine/panel/ex_date.h"

namespace liushui {

/// What is the same for every operator on one row.
struct Row {
  Time time = 0;
  /// NaN where the symbol is absent.
  const double* close = nullptr;
  std::span<const ExDate> ex_dates;
  /// Kept up to date only for operators with state.
  const Presence* presence = nullptr;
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
