#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace liushui {

/// Named expressions: each name with the text of its expression.
using Indicators = std::map<std::string, std::string, std::less<>>;

/// Asks for one series, by its name or as an expression.
struct Query {
  std::string text;
  /// A condition that narrows the expression's cross-sections. May be empty.
  std::string universe{};
  /// Indicators for this query alone, which hide the action's of the same names. May be null.
  std::shared_ptr<const Indicators> scope{};
  auto operator<=>(const Query&) const = default;
};

}  // namespace liushui
