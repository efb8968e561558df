#pragma once

#include "engine/base/warnings.h"
#include "engine/panel/panel.h"

namespace liushui {

/// What stands of a prepared panel's findings for an action that ends at `end`, by first bar.
Findings settle_findings(const Panel& panel, const Rulebook& rulebook, Time end);

/// Reports what an action that ends at `end` assumes of the bars. Doubts are left out, since it
/// depends on the action whether they count.
void warn_about_data(const Panel& panel, std::span<const Finding> findings, Time end,
                     Warnings& warnings);

void report(const Finding& finding, const Dataset& dataset, Warnings& warnings);

}  // namespace liushui
