#include "bindings/bindings.h"

namespace liushui::python {

void bind_overfitting(nb::module_& /*module*/) {}

}  // namespace liushui::python
