#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/kernels/operator.h"
#include "engine/plan/unit.h"

namespace liushui {

inline constexpr std::size_t kLongestWindow = 100'000;

enum class Axis : std::uint8_t {
  kElement,
  /// Along time, keeping the window's values.
  kWindow,
  /// Along time, keeping only a running value.
  kRecurrence,
  kCrossSection,
};

enum class Yields : std::uint8_t { kNumber, kCondition, kSameAsInput };

struct OperatorInfo {
  std::string_view name;
  /// The series that it takes. One that runs along time takes a length after them.
  std::size_t arity;
  Axis axis;
  UnitRule unit;
  Yields yields;
  std::unique_ptr<Operator> (*make)(const OperatorSetup&);
  std::size_t least_length = 0;

  bool has_state() const { return axis == Axis::kWindow || axis == Axis::kRecurrence; }
};

std::span<const OperatorInfo> all_operators();
/// Null if there is none of that name.
const OperatorInfo* find_operator(std::string_view name);
/// Those that are written as calls.
std::vector<std::string> function_names();

/// Its first input where the second is true, else NaN. The planner's own.
const OperatorInfo& only_if_operator();

}  // namespace liushui
