#pragma once

#include "engine/base/warnings.h"
#include "engine/panel/panel.h"

namespace liushui {

/// Reports what is doubtful in a prepared panel's bars up to `until`.
void warn_about_data(const Panel& panel, Time until, Warnings& warnings);

}  // namespace liushui
