#include "engine/plan/plan.h"

#include <algorithm>
#include <bit>

namespace liushui {

Plan::Plan() { add_column({"close"}, {1}); }

std::string Plan::identity(const Node& node) {
  std::string text =
      concat(static_cast<int>(node.kind), ' ', std::bit_cast<std::uint64_t>(node.constant), ' ',
             node.column, ' ', node.info != nullptr ? node.info->name : "", ' ', node.length);
  for (const NodeId input : node.inputs) text += concat(' ', input);
  if (node.daily_plan) {
    text += concat('[', node.daily_result);
    for (const Node& inner : node.daily_plan->nodes()) text += ',' + identity(inner);
    text += ']';
  }
  return text;
}

NodeId Plan::add(Node node) {
  const auto [entry, is_new] = by_identity_.try_emplace(identity(node), nodes_.size());
  if (is_new) nodes_.push_back(std::move(node));
  return entry->second;
}

NodeId Plan::add_column(const Column& column, Unit unit) {
  if (const std::optional<NodeId> known = find_column(column)) return *known;
  columns_.push_back(column);
  return add({.kind = Node::Kind::kColumn,
              .column = columns_.size() - 1,
              .unit = unit,
              .is_condition = column.is_condition});
}

std::optional<NodeId> Plan::find_column(const Column& column) const {
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (nodes_[id].kind == Node::Kind::kColumn && columns_[nodes_[id].column] == column) return id;
  }
  return std::nullopt;
}

bool Plan::has_state() const { return std::ranges::any_of(nodes_, &Node::has_state); }

std::size_t Plan::state_bytes(std::size_t lanes) const {
  constexpr std::size_t kPresenceRows = 3;
  constexpr std::size_t kMostStateRows = 5;
  std::size_t rows = kPresenceRows;
  std::size_t nested = 0;
  for (const Node& node : nodes_) {
    if (node.kind != Node::Kind::kColumn) ++rows;
    if (node.daily_plan) nested += node.daily_plan->state_bytes(lanes);
    if (node.daily_plan) rows += node.inputs.size() + kMostStateRows;
    if (node.info == nullptr || node.info->axis == Axis::kElement) continue;
    rows += kMostStateRows + (node.info->axis == Axis::kWindow ? node.length : 0);
  }
  return (rows * (lanes + 1) * sizeof(double)) + nested;
}

}  // namespace liushui
