#include "engine/plan/catalog.h"

#include "engine/base/text.h"
#include "engine/panel/computed_columns.h"
#include "engine/panel/fields.h"

namespace liushui {

Catalog::Catalog(const Panel& panel, Indicators indicators)
    : panel_(panel), indicators_(std::move(indicators)) {
  for (const auto& [name, text] : indicators_) {
    if (is_standard_field(name) && panel.has_field(name) && trim(text) != name) {
      fail("The indicator '", name, "' would hide the stored field of that name. Rename it.");
    }
  }
}

bool Catalog::knows(const std::string& name) const {
  return indicators_.contains(name) || find_column(name).has_value();
}

std::optional<Column> Catalog::find_column(const std::string& name) const {
  const auto& computed = panel_.dataset().computed;
  if (computed && computed->has(name)) return Column{name, true, computed->is_condition(name)};
  std::string field = standard_field(name);
  if (panel_.has_field(field)) return Column{std::move(field)};
  return std::nullopt;
}

Unit Catalog::unit_of(const Column& column) const {
  return {column.computed ? panel_.dataset().computed->unit(column.name)
                          : unit_of_field(column.name)};
}

std::string Catalog::describe_unknown(const std::string& name) const {
  if (is_standard_field(standard_field(name))) {
    return concat(display(panel_.dataset().symbols.front().file), " has no '", name,
                  "' column, nor has any other file. It has: ", join(panel_.fields(), ", "), ".");
  }
  std::vector<std::string> known = panel_.fields();
  for (const auto& entry : indicators_) known.push_back(entry.first);
  if (const auto& computed = panel_.dataset().computed) {
    for (const std::string& other : computed->names()) known.push_back(other);
  }
  return concat("'", name, "' is not a field or an indicator.", suggest(name, known));
}

}  // namespace liushui
