#include "engine/backtest/sweep.h"

#include "bindings/bindings.h"

namespace liushui::python {
namespace {

void sweep(const Dataset& dataset, const std::vector<Strategy*>& strategies, const Rules& rules,
           RunOptions options, const nb::callable& on_success, const nb::callable& on_error) {
  options.progress = progress_callback(nb::none());
  const nb::gil_scoped_release unlocked;
  run_sweep(dataset, strategies, rules, options, [&](const TrialResult& result) {
    if (result.account == nullptr) {
      const nb::gil_scoped_acquire gil;
      on_error(result.index, to_python(*result.cause));
      return;
    }
    const Account& account = *result.account;
    const Metrics metrics = account.metrics();
    std::vector<double> totals;
    for (const EquityRow& row : account.journal().equity()) totals.push_back(row.total().value());
    const nb::gil_scoped_acquire gil;
    on_success(result.index, metrics, account.journal().digest(), account.coded_warnings(),
               to_array(std::move(totals)));
  });
}

}  // namespace

void bind_sweep(nb::module_& module) { module.def("run_sweep", sweep); }

}  // namespace liushui::python
