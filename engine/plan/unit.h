#pragma once

#include <cstdint>

namespace liushui {

/// How a value changes with the share basis: by this power of an ex-date's ratio.
struct Unit {
  enum class Kind : std::uint8_t {
    kKnown,
    /// A number in the text, which adopts its partner's unit in a sum.
    kLiteral,
    /// A sum of different units, which cannot be restated.
    kMixed,
  };

  int power = 0;
  Kind kind = Kind::kKnown;
};

enum class UnitRule : std::uint8_t { kOfFirst, kShared, kProduct, kQuotient, kNone };

Unit combine(UnitRule rule, Unit first, Unit second);

}  // namespace liushui
