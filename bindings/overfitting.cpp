#include "engine/analysis/overfitting.h"

#include <nanobind/stl/tuple.h>

#include "bindings/bindings.h"
#include "engine/analysis/statistics.h"

namespace liushui::python {

void bind_overfitting(nb::module_& module) {
  module.def("returns_of", [](const InputArray<double>& levels) {
    return to_array(returns_of(span_of(levels)));
  });
  nb::class_<TrialReturns>(module, "TrialReturns")
      .def(nb::init<std::size_t, std::size_t>())
      .def("add", [](TrialReturns& self,
                     const InputArray<double>& returns) { self.add(span_of(returns)); })
      .def("deflate",
           [](const TrialReturns& self, const InputArray<double>& returns, std::size_t trials) {
             const Deflation found = self.deflate(span_of(returns), trials);
             return std::tuple(found.sharpe, found.expected_best, found.probability);
           })
      .def("cross_validate", [](const TrialReturns& self) {
        const nb::gil_scoped_release unlocked;
        const CrossValidation found = self.cross_validate();
        return std::pair(found.overfitting, found.loss);
      });
}

}  // namespace liushui::python
