#pragma once

#include <memory>
#include <string>

#include "engine/plan/catalog.h"
#include "engine/plan/plan.h"

namespace liushui {

/// A name or an expression.
struct Query {
  std::string text;
  /// A condition that narrows the expression's cross-sections. May be empty.
  std::string universe{};
  /// Indicators of its own, which hide the stream's of the same names. May be null.
  std::shared_ptr<const Indicators> scope{};

  auto operator<=>(const Query&) const = default;
};

/// Adds the nodes that compute `query` to `plan`, checking names, arguments and units.
NodeId add_query(Plan& plan, const Catalog& catalog, const Query& query);

}  // namespace liushui
