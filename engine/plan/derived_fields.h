#pragma once

// Fields that follow from stored ones.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "engine/plan/catalog.h"

namespace liushui {

inline constexpr std::array<std::string_view, 8> kDerivedFields{
    "vwap",       "returns",      "listed_days",        "up_limit",
    "down_limit", "market_value", "float_market_value", "is_delisting"};

/// The ST mark as it is stored, which decides the price limits. The field `is_st` is true in a
/// delisting period too.
inline constexpr std::string_view kStMark = "_st_mark";

inline bool is_derived_field(std::string_view name) {
  return std::ranges::count(kDerivedFields, name) > 0;
}

struct Derivation {
  /// The expression that gives the field. It is empty if the data cannot give it.
  std::string formula{};
  /// Why the data cannot give the field, if `formula` is empty.
  std::string problem{};
  /// What the formula assumes, if anything.
  std::optional<Warning> caveat{};
};

/// Says how to compute `name`, which must be one of `kDerivedFields`.
Derivation derive_field(const std::string& name, const Catalog& catalog, bool on_daily_bars);

}  // namespace liushui
