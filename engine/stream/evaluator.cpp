#include "engine/stream/evaluator.h"

#include "engine/stream/daily.h"

namespace liushui {

Evaluator::Evaluator(const Plan& plan, ColumnSource& columns, const OperatorSetup& setup)
    : plan_(plan), columns_(columns), presence_(setup.lanes, setup.kernels, setup.budget) {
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

void Evaluator::step(Time time, std::span<const ExDate> ex_dates) {
  ++steps_;
  row_ = {time, columns_.column(0), ex_dates, &presence_};
  if (stateful_.empty()) return;
  presence_.begin_row(row_.close);
  for (const NodeId id : stateful_) values(id);
}

const double* Evaluator::values(NodeId id) {
  const Node& node = plan_.nodes()[id];
  if (node.kind == Node::Kind::kColumn) return columns_.column(node.column);
  Slot& slot = slots_[id];
  if (slot.op && slot.computed_at != steps_) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) slot.inputs[i] = values(node.inputs[i]);
    slot.op->compute(row_, slot.inputs, slot.out.data());
    slot.computed_at = steps_;
  }
  return slot.out.data();
}

}  // namespace liushui
