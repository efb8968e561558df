#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/kernels/operator.h"
#include "engine/plan/unit.h"

namespace liushui {

inline constexpr std::size_t kLongestWindow = 100'000;

/// Which earlier bars a value depends on.
enum class WarmUp : std::uint8_t {
  kNone,
  /// The last n traded ones.
  kWindow,
  /// The same, but its last bits also on those since its running sums were rebuilt.
  kEpoch,
  kSession,
  kAllBars,
};

/// Where the reference lists an operator, which also says how it is computed.
enum class Family : std::uint8_t {
  kSyntax,
  kElement,
  kWindow,
  kRunning,
  kIndicator,
  kCrossSection,
  /// The planner's own.
  kHidden,
};

enum class Yields : std::uint8_t { kNumber, kCondition, kSameAsLast, kSameAsBranches };

/// The most rows of one number a symbol that an operator holds.
struct Footprint {
  std::size_t rows = 0;
  std::size_t rows_per_bar = 0;
};

struct OperatorInfo {
  std::string_view name;
  /// Such as "x, n". For a kernel, `n` is a length, `q`, `m` and `k` are numbers, and the rest are
  /// series. "k=3" gives a default.
  std::string_view parameters;
  Family family;
  std::string_view help;
  /// Either a kernel, or else a formula in terms of other operators.
  std::unique_ptr<Operator> (*make)(const OperatorSetup&) = nullptr;
  std::string_view formula{};
  UnitRule unit = units::none;
  Yields yields = Yields::kNumber;
  WarmUp warm_up = WarmUp::kNone;
  std::size_t least_length = 1;
  Footprint footprint{};

  bool has_state() const { return warm_up != WarmUp::kNone; }
};

struct Parameter {
  enum class Kind : std::uint8_t { kSeries, kLength, kNumber };

  std::string_view name;
  Kind kind = Kind::kSeries;
  std::optional<double> otherwise{};
};
std::vector<Parameter> parameters_of(const OperatorInfo& info);

/// A name may be there twice, with different numbers of parameters.
std::span<const OperatorInfo> all_operators();
/// The first of that name, or null.
const OperatorInfo* find_operator(std::string_view name);
/// Those that users write as calls.
std::vector<std::string> function_names();

}  // namespace liushui
