#pragma once

// Matches the arguments of a call to an operator's parameters.

#include <vector>

#include "engine/plan/expression.h"
#include "engine/plan/operators.h"

namespace liushui {

struct Arguments {
  const OperatorInfo* info = nullptr;
  std::vector<Parameter> parameters{};
  /// The argument for each parameter, or null where its default stands.
  std::vector<const Expression*> values{};
  /// The members from here on are for cross-sections, and may be left out.
  const Expression* group = nullptr;
  const Expression* mask = nullptr;
  std::vector<const Expression*> exposures{};
};

/// Finds the operator of a call, and matches its arguments. `text` is what `call` was parsed from.
/// Throws if there is no such function, or the arguments do not fit.
Arguments match_arguments(std::string_view text, const Expression& call, bool sees_hidden);

/// Throws unless the call has `count` arguments, and no keyword.
void expect_arguments(std::string_view text, const Expression& call, std::size_t count);

}  // namespace liushui
