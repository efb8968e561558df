#include "engine/plan/operators.h"

#include <algorithm>
#include <array>

#include "engine/kernels/elementwise.h"
#include "engine/kernels/rank.h"
#include "engine/kernels/windows.h"

namespace liushui {
namespace {

template <BinaryKernel LaneKernels::* Kernel>
constexpr OperatorInfo arithmetic(std::string_view name, UnitRule unit) {
  return {name, 2, Axis::kElement, unit, Yields::kNumber, make_elementwise<Kernel>};
}

template <auto Kernel>
constexpr OperatorInfo condition(std::string_view name, std::size_t arity = 2) {
  return {
      name, arity, Axis::kElement, UnitRule::kNone, Yields::kCondition, make_elementwise<Kernel>};
}

constexpr std::array kOperators{
    arithmetic<&LaneKernels::add>("+", UnitRule::kShared),
    arithmetic<&LaneKernels::subtract>("-", UnitRule::kShared),
    arithmetic<&LaneKernels::multiply>("*", UnitRule::kProduct),
    arithmetic<&LaneKernels::divide>("/", UnitRule::kQuotient),
    OperatorInfo{"negate", 1, Axis::kElement, UnitRule::kOfFirst, Yields::kNumber,
                 make_elementwise<&LaneKernels::negate>},
    condition<&LaneKernels::less>("<"),
    condition<&LaneKernels::less_equal>("<="),
    condition<&LaneKernels::greater>(">"),
    condition<&LaneKernels::greater_equal>(">="),
    condition<&LaneKernels::equal>("=="),
    condition<&LaneKernels::not_equal>("!="),
    condition<&LaneKernels::logical_and>("and"),
    condition<&LaneKernels::logical_or>("or"),
    condition<&LaneKernels::logical_not>("not", 1),
    OperatorInfo{"delay", 1, Axis::kWindow, UnitRule::kOfFirst, Yields::kSameAsInput, make_delay,
                 0},
    OperatorInfo{"ts_mean", 1, Axis::kWindow, UnitRule::kOfFirst, Yields::kNumber, make_mean, 1},
    OperatorInfo{"ts_std", 1, Axis::kWindow, UnitRule::kOfFirst, Yields::kNumber, make_deviation,
                 2},
    OperatorInfo{"ema", 1, Axis::kRecurrence, UnitRule::kOfFirst, Yields::kNumber, make_ema, 1},
    OperatorInfo{"rank", 1, Axis::kCrossSection, UnitRule::kNone, Yields::kNumber, make_rank},
};

constexpr OperatorInfo kOnlyIf{"only_if",
                               2,
                               Axis::kElement,
                               UnitRule::kOfFirst,
                               Yields::kSameAsInput,
                               make_elementwise<&LaneKernels::only_if>};

}  // namespace

std::span<const OperatorInfo> all_operators() { return kOperators; }

const OperatorInfo* find_operator(std::string_view name) {
  const auto* found = std::ranges::find(kOperators, name, &OperatorInfo::name);
  return found == kOperators.end() ? nullptr : found;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names{"daily"};
  for (const OperatorInfo& info : kOperators) {
    if (info.axis != Axis::kElement) names.emplace_back(info.name);
  }
  return names;
}

const OperatorInfo& only_if_operator() { return kOnlyIf; }

}  // namespace liushui
