#pragma once

// The loops over one date's symbols, one symbol to a vector lane. They are compiled once for each
// instruction set, and use only operations that give the same bits in all of them.
// This header stays free of inline code, which the linker could take from the wrong build.

#include <cstddef>
#include <cstdint>

namespace liushui {

using UnaryKernel = void (*)(const double* x, double* out, std::size_t lanes);
using BinaryKernel = void (*)(const double* a, const double* b, double* out, std::size_t lanes);

/// Sets one bit for each lane, 64 to a word.
using MaskKernel = void (*)(const double* x, std::uint64_t* words, std::size_t lanes);

/// One date's step of a window operator. Lanes whose `close` is NaN are absent: they keep their
/// state and give NaN.
struct WindowStep {
  const double* close;
  const double* input;
  /// The ring's row that holds the oldest values, and takes the new ones.
  double* oldest;
  /// The operator's state: rows of `lanes` values each.
  double* state;
  double* out;
  std::size_t lanes;
  double length;
};
/// Returns whether some lane's output is `kRebuild`.
using WindowKernel = bool (*)(WindowStep step);

/// The output of a lane whose running sums have lost too many digits.
inline constexpr double kRebuild = -1;

// Rows of window state. `kWait` counts the bars until the window is full and free of NaN.
namespace mean_state {
inline constexpr std::size_t kWait = 0, kHigh = 1, kLow = 2, kRows = 3;
}
namespace std_state {
inline constexpr std::size_t kWait = 0, kCentre = 1, kSum = 2, kSquares = 3, kPeak = 4, kRows = 5;
}
namespace ema_state {
inline constexpr std::size_t kWait = 0, kValue = 1, kRows = 2;
}

struct LaneKernels {
  UnaryKernel negate, logical_not;
  BinaryKernel add, subtract, multiply, divide;
  BinaryKernel less, less_equal, greater, greater_equal, equal, not_equal;
  BinaryKernel logical_and, logical_or;
  /// `a` where `b` is true, else NaN.
  BinaryKernel only_if;
  WindowKernel delay, mean, deviation, ema;
  MaskKernel true_lanes, nan_lanes;
};

extern const LaneKernels kBaselineKernels;
extern const LaneKernels kAvx2Kernels;
extern const LaneKernels kAvx512Kernels;

}  // namespace liushui
