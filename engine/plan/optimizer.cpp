#include "engine/plan/optimizer.h"

namespace liushui {
namespace {

/// Copies a plan. `place` is given each node with its inputs renumbered, and returns its new
/// number.
template <class Place>
Plan rewrite(const Plan& old, std::span<const NodeId> outputs, const std::vector<bool>& needed,
             Place place) {
  Plan plan;
  std::vector<NodeId> moved(old.nodes().size());
  for (NodeId id = 0; id < moved.size(); ++id) {
    if (!needed[id]) continue;
    Node node = old[id];
    for (NodeId& input : node.inputs) input = moved[input];
    moved[id] = node.kind == Node::Kind::kColumn
                    ? plan.add_column(old.columns()[node.column], node.unit)
                    : place(plan, std::move(node));
  }
  for (const NodeId output : outputs) plan.add_output(moved[output]);
  return plan;
}

template <class Place>
Plan rewrite_all(const Plan& old, Place place) {
  return rewrite(old, old.outputs(), std::vector<bool>(old.nodes().size(), true), place);
}

Plan keep_needed(const Plan& old, std::span<const NodeId> outputs) {
  return rewrite(old, outputs, old.needed_by(outputs),
                 [](Plan& plan, Node node) { return plan.add(std::move(node)); });
}

Plan read_kept_columns(const Plan& old, const KeptColumns& kept) {
  return rewrite_all(old, [&](Plan& plan, Node node) {
    const auto column = kept.find(node.lineage);
    return column == kept.end() ? plan.add(std::move(node))
                                : plan.add_column(column->second, node.unit);
  });
}

Plan fold_constants(const Plan& old) {
  return rewrite_all(old, [](Plan& plan, Node node) {
    if (node.value) {
      node.kind = Node::Kind::kConstant;
      node.inputs.clear();
    }
    return plan.add(std::move(node));
  });
}

Plan share_subexpressions(const Plan& old) {
  std::map<Hash, NodeId> known;
  return rewrite_all(old, [&](Plan& plan, Node node) {
    const auto [entry, is_new] = known.try_emplace(node.lineage, plan.nodes().size());
    if (is_new) plan.add(std::move(node));
    return entry->second;
  });
}

}  // namespace

Plan optimize(Plan plan, const Passes& passes, const KeptColumns& kept) {
  if (!kept.empty()) plan = read_kept_columns(plan, kept);
  if (passes.fold) plan = fold_constants(plan);
  if (passes.share) plan = share_subexpressions(plan);
  if (passes.prune) plan = keep_needed(plan, plan.outputs());
  return plan;
}

Plan select_outputs(const Plan& plan, std::span<const std::size_t> positions) {
  std::vector<NodeId> outputs;
  for (const std::size_t position : positions) outputs.push_back(plan.outputs()[position]);
  return keep_needed(plan, outputs);
}

}  // namespace liushui
