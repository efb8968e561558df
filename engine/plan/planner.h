#pragma once

#include <string>

#include "engine/plan/catalog.h"
#include "engine/plan/plan.h"

namespace liushui {

/// A name or an expression.
struct Query {
  std::string text;
  /// A condition that narrows the expression's cross-sections. May be empty.
  std::string universe{};

  auto operator<=>(const Query&) const = default;
};

/// Adds the nodes that compute `query` to `plan`, checking names, arguments and units.
NodeId add_query(Plan& plan, const Catalog& catalog, const Query& query);

}  // namespace liushui
