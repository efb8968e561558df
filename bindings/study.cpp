#include "bindings/bindings.h"

namespace liushui::python {

void bind_study(nb::module_& /*module*/) {}

}  // namespace liushui::python
