#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/panel/panel.h"
#include "engine/plan/operators.h"

namespace liushui {

using NodeId = std::size_t;
class Plan;

struct Node {
  enum class Kind : std::uint8_t { kConstant, kColumn, kOperator, kDaily };

  Kind kind = Kind::kConstant;
  double constant = 0;
  /// An index into the plan's columns.
  std::size_t column = 0;
  const OperatorInfo* info = nullptr;
  std::vector<NodeId> inputs{};
  std::size_t length = 0;
  /// For `daily`: what is computed on daily bars. `inputs` are that plan's columns.
  std::shared_ptr<const Plan> daily_plan{};
  NodeId daily_result = 0;

  Unit unit{};
  bool is_condition = false;
  /// False for a value made of numbers alone, which has yet to be blanked on absent bars.
  bool follows_bars = true;

  bool has_state() const { return kind == Kind::kDaily || (info != nullptr && info->has_state()); }
};

/// A graph of operators over columns, in an order in which it can be computed. Equal nodes are
/// shared. Node 0 and column 0 are `close`, which says what traded.
class Plan {
 public:
  static constexpr NodeId kClose = 0;

  Plan();

  NodeId add(Node node);
  NodeId add_column(const Column& column, Unit unit);
  std::optional<NodeId> find_column(const Column& column) const;

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Column>& columns() const { return columns_; }
  bool has_state() const;
  /// An upper bound on the memory that evaluating it takes.
  std::size_t state_bytes(std::size_t lanes) const;

 private:
  static std::string identity(const Node& node);

  std::vector<Node> nodes_;
  std::vector<Column> columns_;
  std::map<std::string, NodeId> by_identity_;
};

}  // namespace liushui
