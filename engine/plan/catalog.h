#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/panel/panel.h"
#include "engine/plan/unit.h"

namespace liushui {

/// Names, each with the text of its expression.
using Indicators = std::map<std::string, std::string, std::less<>>;

/// What the names in an expression mean: indicators first, then the panel's columns.
class Catalog {
 public:
  Catalog(const Panel& panel, Indicators indicators);

  const Panel& panel() const { return panel_; }
  const Indicators& indicators() const { return indicators_; }

  bool knows(const std::string& name) const;
  std::optional<Column> find_column(const std::string& name) const;
  Unit unit_of(const Column& column) const;
  /// Says that `name` is unknown, and suggests a near one.
  std::string describe_unknown(const std::string& name) const;

 private:
  const Panel& panel_;
  Indicators indicators_;
};

}  // namespace liushui
