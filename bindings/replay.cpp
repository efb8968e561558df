#include <nanobind/stl/tuple.h>

#include "bindings/bindings.h"
#include "engine/backtest/follower.h"
#include "engine/backtest/next_session.h"
#include "engine/backtest/succession.h"

namespace liushui::python {
namespace {

using StrategyPointer = std::shared_ptr<Strategy>;

void bind_order_plan(nb::module_& module) {
  nb::class_<PlannedOrder>(module, "PlannedOrder")
      .def_ro("lane", &PlannedOrder::lane)
      .def_prop_ro("side",
                   [](const PlannedOrder& self) {
                     return kSideNames.at(static_cast<std::size_t>(self.side));
                   })
      .def_ro("shares", &PlannedOrder::shares)
      .def_ro("placed", &PlannedOrder::placed)
      .def_ro("is_new", &PlannedOrder::is_new)
      .def_ro("is_late", &PlannedOrder::is_late)
      .def_ro("limit", &PlannedOrder::limit)
      .def_ro("stop", &PlannedOrder::stop)
      .def_ro("reference_price", &PlannedOrder::reference_price)
      .def_ro("down_limit", &PlannedOrder::down_limit)
      .def_ro("up_limit", &PlannedOrder::up_limit)
      .def_ro("feasible", &PlannedOrder::feasible)
      .def_prop_ro("reason", [](const PlannedOrder& self) {
        return kReasonNames.at(static_cast<std::size_t>(self.reason));
      });
  nb::class_<OrderPlan>(module, "OrderPlan")
      .def_ro("last_bar", &OrderPlan::last_bar)
      .def_ro("session", &OrderPlan::session)
      .def_ro("is_session_known", &OrderPlan::is_session_known)
      .def_ro("equity", &OrderPlan::equity)
      .def_ro("orders", &OrderPlan::orders)
      .def_ro("replayed", &OrderPlan::replayed)
      .def_ro("traded", &OrderPlan::traded)
      .def_ro("traded_before", &OrderPlan::traded_before);
}

}  // namespace

void bind_replay(nb::module_& module) {
  bind_order_plan(module);
  nb::class_<Succession, Strategy>(module, "Succession")
      .def("__init__",
           [](Succession* self, const std::vector<std::pair<Day, StrategyPointer>>& pairs) {
             std::vector<Succession::Term> terms;
             terms.reserve(pairs.size());
             for (const auto& [from, strategy] : pairs) terms.push_back({from, strategy});
             new (self) Succession(std::move(terms));
           });
  nb::class_<Follower, Strategy>(module, "Follower")
      .def(nb::init<std::shared_ptr<const Account>>());
  using Holdings = std::vector<std::tuple<Lane, Shares, std::optional<double>>>;
  nb::class_<NextSession, Strategy>(module, "NextSession")
      .def("__init__",
           [](NextSession* self, StrategyPointer strategy, const Holdings& rows, double cash) {
             std::vector<RealHolding> holdings;
             holdings.reserve(rows.size());
             for (const auto& [lane, shares, price] : rows)
               holdings.push_back({lane, shares, price});
             new (self) NextSession(std::move(strategy), std::move(holdings), cash);
           })
      .def_prop_ro("plan", &NextSession::plan);
}

}  // namespace liushui::python
