#include "engine/plan/planner.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/plan/expression.h"

namespace liushui {
namespace {

class Planner {
 public:
  Planner(Plan& plan, const Catalog& catalog, std::string_view universe, bool on_daily_bars)
      : plan_(plan), catalog_(catalog), universe_(universe), on_daily_bars_(on_daily_bars) {}

  NodeId add_root(const std::string& text) {
    // A known name need not be one that the parser could read.
    if (catalog_.knows(text)) return on_bars(add_name(text, {Expression::Kind::kName, 0, 0, text}));
    return on_bars(add(text, parse_expression(text)));
  }

 private:
  NodeId add(std::string_view text, const Expression& expression) {
    if (++depth_ > 2 * kDeepestExpression)
      fail_at(text, expression.position, "indicators are nested too deep.");
    NodeId id = 0;
    switch (expression.kind) {
      case Expression::Kind::kNumber: id = add_number(expression.number); break;
      case Expression::Kind::kName: id = add_name(text, expression); break;
      case Expression::Kind::kCall: id = add_call(text, expression); break;
    }
    --depth_;
    return id;
  }

  NodeId add_number(double number) {
    return plan_.add(
        {.constant = number, .unit = {0, Unit::Kind::kLiteral}, .follows_bars = false});
  }

  NodeId add_name(std::string_view text, const Expression& expression) {
    const std::string& name = expression.name;
    const auto indicator = catalog_.indicators().find(name);
    // Inside its own definition, an indicator's name means the stored column.
    const bool is_open = std::ranges::find(open_, name) != open_.end();
    if (indicator != catalog_.indicators().end() && !is_open)
      return add_indicator(name, indicator->second);
    const std::optional<Column> column = catalog_.find_column(name);
    if (is_open && (!column || open_.back() != name)) {
      fail_at(text, expression.position, concat("the indicator '", name, "' depends on itself."));
    }
    if (!column) fail_at(text, expression.position, catalog_.describe_unknown(name));
    const Dataset& dataset = catalog_.panel().dataset();
    if (!column->computed && !dataset.verbatim && !dataset.allows_missing_fields) {
      catalog_.panel().require_field(column->name,
                                     concat('"', text.substr(0, text.find('\n')), "\" reads"));
    }
    return plan_.add_column(*column, catalog_.unit_of(*column));
  }

  NodeId add_indicator(const std::string& name, const std::string& text) {
    if (const auto known = resolved_.find(name); known != resolved_.end()) return known->second;
    open_.push_back(name);
    const NodeId id = add(text, parse_expression(text));
    open_.pop_back();
    return resolved_[name] = id;
  }

  NodeId add_call(std::string_view text, const Expression& call) {
    if (call.name == "daily") return add_daily(text, call);
    const OperatorInfo* info = find_operator(call.name);
    if (info == nullptr) {
      fail_at(text, call.position,
              concat("'", call.name, "' is not a function.", suggest(call.name, function_names())));
    }
    expect_arguments(text, call, info->arity + (info->has_state() ? 1 : 0));
    std::vector<NodeId> inputs;
    for (std::size_t i = 0; i < info->arity; ++i) {
      const NodeId input = add(text, call.arguments[i]);
      inputs.push_back(info->axis == Axis::kCrossSection ? in_universe(input) : input);
    }
    if (!info->has_state()) return add_operator(*info, std::move(inputs));
    const std::size_t length = length_of(text, call.arguments.back(), *info);
    return length == 0 ? inputs.front() : add_operator(*info, std::move(inputs), length);
  }

  static void expect_arguments(std::string_view text, const Expression& call, std::size_t count) {
    if (call.arguments.size() == count) return;
    fail_at(text, call.position,
            concat(call.name, " takes ", count, count == 1 ? " argument" : " arguments", ", not ",
                   call.arguments.size(), "."));
  }

  static std::size_t length_of(std::string_view text, const Expression& argument,
                               const OperatorInfo& info) {
    const double length = argument.number;
    if (length < 0) {
      fail_at(text, argument.position, "a negative length would look into the future.");
    }
    if (argument.kind != Expression::Kind::kNumber || length != std::floor(length) ||
        length < static_cast<double>(info.least_length) || length > kLongestWindow) {
      fail_at(text, argument.position,
              concat("the length of ", info.name, " must be a whole number from ",
                     info.least_length, " to ", kLongestWindow, "."));
    }
    return static_cast<std::size_t>(length);
  }

  NodeId add_operator(const OperatorInfo& info, std::vector<NodeId> inputs,
                      std::size_t length = 0) {
    const Node& first = plan_.nodes()[inputs.front()];
    const Node& last = plan_.nodes()[inputs.back()];
    return plan_.add({
        .kind = Node::Kind::kOperator,
        .info = &info,
        .inputs = std::move(inputs),
        .length = length,
        .unit = combine(info.unit, first.unit, last.unit),
        .is_condition = info.yields == Yields::kCondition ||
                        (info.yields == Yields::kSameAsInput && first.is_condition),
        .follows_bars = info.axis != Axis::kElement || first.follows_bars || last.follows_bars,
    });
  }

  NodeId on_bars(NodeId id) {
    if (plan_.nodes()[id].follows_bars) return id;
    const NodeId traded = add_operator(*find_operator("=="), {Plan::kClose, Plan::kClose});
    return add_operator(only_if_operator(), {id, traded});
  }

  NodeId in_universe(NodeId id) {
    if (universe_.empty()) return on_bars(id);
    const NodeId members =
        Planner(plan_, catalog_, {}, on_daily_bars_).add_root(std::string(universe_));
    return add_operator(only_if_operator(), {id, members});
  }

  NodeId add_daily(std::string_view text, const Expression& call) {
    expect_arguments(text, call, 1);
    if (on_daily_bars_) return add(text, call.arguments.front());
    const auto inner = std::make_shared<Plan>();
    Planner planner(*inner, catalog_, universe_, true);
    planner.open_ = open_;
    planner.depth_ = depth_;
    const NodeId result = planner.on_bars(planner.add(text, call.arguments.front()));
    if (inner->find_column({"vwap"}))
      fail_at(text, call.position,
              "minutes' vwap does not add up to a day's. Write amount / volume.");
    std::vector<NodeId> inputs;
    for (const Column& column : inner->columns())
      inputs.push_back(plan_.add_column(column, catalog_.unit_of(column)));
    const Node& root = inner->nodes()[result];
    return plan_.add({.kind = Node::Kind::kDaily,
                      .inputs = std::move(inputs),
                      .daily_plan = inner,
                      .daily_result = result,
                      .unit = root.unit,
                      .is_condition = root.is_condition});
  }

  Plan& plan_;
  const Catalog& catalog_;
  std::string_view universe_;
  bool on_daily_bars_;
  std::size_t depth_ = 0;
  /// The indicators being defined, outermost first.
  std::vector<std::string> open_;
  std::map<std::string, NodeId> resolved_;
};

}  // namespace

NodeId add_query(Plan& plan, const Catalog& catalog, const Query& query) {
  if (query.scope) {
    Indicators all = *query.scope;
    all.insert(catalog.indicators().begin(), catalog.indicators().end());
    return add_query(plan, Catalog(catalog.panel(), all), {query.text, query.universe});
  }
  return Planner(plan, catalog, query.universe, catalog.panel().dataset().is_daily())
      .add_root(query.text);
}

}  // namespace liushui
