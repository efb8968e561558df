#pragma once

#include "engine/base/warnings.h"
#include "engine/panel/panel.h"

namespace liushui {

/// The findings of a prepared panel that apply to an action that ends at `end`, sorted by their
/// first bar.
Findings resolve_findings(const Panel& panel, const Rulebook& rulebook, Time end);

/// Reports what an action that ends at `end` assumes of the bars. Doubts are left out, since it
/// depends on the action whether they count.
void warn_about_data(const Panel& panel, std::span<const Finding> findings, Time end,
                     Warnings& warnings);

void report(const Finding& finding, const Dataset& dataset, Warnings& warnings);

}  // namespace liushui
