#include "engine/stream/evaluator.h"

#include <cmath>

#include "engine/stream/daily.h"

namespace liushui {

Evaluator::Evaluator(const Plan& plan, const OperatorSetup& setup)
    : plan_(plan),
      missed_(setup.lanes, &setup.budget),
      missed_after_(setup.lanes, &setup.budget),
      resumptions_(&setup.budget) {
  resumptions_.reserve(setup.lanes);
  slots_.reserve(plan.nodes().size());
  for (const Node& node : plan.nodes()) {
    const std::size_t width = node.kind == Node::Kind::kColumn ? 0 : setup.lanes;
    Slot slot{nullptr, Buffer<double>(width, node.constant, &setup.budget),
              std::vector<const double*>(node.inputs.size())};
    if (node.kind == Node::Kind::kDaily) slot.op = make_daily(node, setup);
    if (node.kind == Node::Kind::kOperator) {
      OperatorSetup own = setup;
      own.length = node.length;
      own.unit = plan.nodes()[node.inputs.front()].unit.power;
      slot.op = node.info->make(own);
    }
    if (node.has_state()) stateful_.push_back(slots_.size());
    slots_.push_back(std::move(slot));
  }
}

void Evaluator::step(Time time, Inputs columns, std::span<const ExDate> ex_dates) {
  ++steps_;
  columns_ = columns;
  row_ = {time, columns.front(), ex_dates, {}, {}};
  if (stateful_.empty()) return;
  track_presence();
  for (const NodeId id : stateful_) values(id);
}

void Evaluator::track_presence() {
  missed_.swap(missed_after_);
  resumptions_.clear();
  const double* close = row_.close;
  const std::span<const std::uint32_t> before = missed_;
  std::uint32_t* after = missed_after_.data();
  for (Lane lane = 0; lane < before.size(); ++lane) {
    const bool absent = std::isnan(close[lane]);
    after[lane] = absent ? before[lane] + 1 : 0;
    if (before[lane] > after[lane]) resumptions_.push_back({lane, before[lane]});
  }
  row_.resumptions = resumptions_;
  row_.missed = missed_;
}

const double* Evaluator::values(NodeId id) {
  const Node& node = plan_.nodes()[id];
  if (node.kind == Node::Kind::kColumn) return columns_[node.column];
  Slot& slot = slots_[id];
  if (slot.op && slot.computed_at != steps_) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) slot.inputs[i] = values(node.inputs[i]);
    slot.op->compute(row_, slot.inputs, slot.out.data());
    slot.computed_at = steps_;
  }
  return slot.out.data();
}

}  // namespace liushui
