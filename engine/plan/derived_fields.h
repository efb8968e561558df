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
  /// Empty if the data cannot give the field.
  std::string formula{};
  /// Why it cannot.
  std::string problem{};
  /// What the formula assumes, if anything.
  std::optional<Warning> caveat{};
};

/// `name` is one of the derived fields.
Derivation derive_field(const std::string& name, const Catalog& catalog, bool on_daily_bars);

}  // namespace liushui
