#include "engine/plan/unit.h"

#include <cstdlib>

namespace liushui {

Unit combine(UnitRule rule, Unit first, Unit second) {
  using Kind = Unit::Kind;
  constexpr Unit kMixed{0, Kind::kMixed};
  constexpr int kLargestPower = 64;
  if (rule == UnitRule::kNone) return {};
  if (rule == UnitRule::kOfFirst) return first;
  if (first.kind == Kind::kMixed || second.kind == Kind::kMixed) return kMixed;
  if (second.kind == Kind::kLiteral) return first;
  if (rule == UnitRule::kShared) {
    return first.kind == Kind::kLiteral || first.power == second.power ? second : kMixed;
  }
  const int power = first.power + (rule == UnitRule::kProduct ? second.power : -second.power);
  return std::abs(power) > kLargestPower ? kMixed : Unit{power};
}

}  // namespace liushui
