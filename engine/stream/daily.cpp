#include "engine/stream/daily.h"

#include <algorithm>
#include <cmath>

#include "engine/base/nan.h"
#include "engine/market/bar_folding.h"

namespace liushui {
namespace {

/// Empty for a table whose values last, where NaN says that a value has ended.
std::optional<FoldRule> fold_for(const Column& column) {
  if (column.table && column.table->fill() != TableFill::kNone) return std::nullopt;
  return column.is_stored() ? fold_rule_of(column.name).value_or(FoldRule::kLast) : FoldRule::kLast;
}

Runtime by_session(Runtime runtime) {
  runtime.setup.bars_per_session = 1;
  runtime.reads_every_row = false;
  return runtime;
}

class Daily final : public Operator, ColumnSource {
 public:
  Daily(const Node& node, const Runtime& runtime)
      : node_(node),
        lanes_(runtime.setup.lanes),
        evaluator_(*node.inner, *this, by_session(runtime)),
        bar_(node.inputs.size() * lanes_, kNaN, &runtime.setup.budget),
        finished_(lanes_, kNaN, &runtime.setup.budget),
        ex_dates_(&runtime.setup.budget) {
    std::ranges::transform(node.inner->columns(), std::back_inserter(folds_), fold_for);
  }

  void compute(const Row& row, Inputs inputs, double* out) override {
    if (session_ && *session_ != day_of(row.time)) finish_session(*session_);
    session_ = day_of(row.time);
    for (const ExDate& ex_date : row.ex_dates) {
      finished_[ex_date.lane] = Restatement(ex_date, node_.unit.scaling)(finished_[ex_date.lane]);
      ex_dates_.push_back(ex_date);
    }
    // The close and the volume go last, since the other columns need their earlier totals.
    for (std::size_t i = folds_.size(); i-- > 0;) fold(i, folds_[i], inputs);
    if (has_volume()) fold(folds_.size(), FoldRule::kSum, inputs);
    for (Lane lane = 0; lane < lanes_; ++lane) {
      out[lane] = std::isnan(row.close[lane]) ? kNaN : finished_[lane];
    }
  }

 private:
  const double* column(std::size_t index) override { return &bar_[index * lanes_]; }

  /// Whether the volume follows the inner plan's columns, of which the first is the close.
  bool has_volume() const { return node_.inputs.size() > folds_.size(); }

  FoldTotals totals(Lane lane) const {
    return {bar_[lane], has_volume() ? bar_[(folds_.size() * lanes_) + lane] : kNaN};
  }

  void fold(std::size_t index, std::optional<FoldRule> rule, Inputs inputs) {
    double* so_far = &bar_[index * lanes_];
    for (Lane lane = 0; lane < lanes_; ++lane) {
      const double value = inputs[index][lane];
      const double volume = has_volume() ? inputs[folds_.size()][lane] : kNaN;
      so_far[lane] = rule ? fold_bar(*rule, so_far[lane], value, volume, totals(lane)) : value;
    }
  }

  void finish_session(Day day) {
    for (std::size_t i = 0; i < folds_.size(); ++i) {
      const FoldRule rule = folds_[i].value_or(FoldRule::kLast);
      double* values = &bar_[i * lanes_];
      for (Lane lane = 0; lane < lanes_; ++lane)
        values[lane] = finish_fold(rule, values[lane], totals(lane));
    }
    evaluator_.step(midnight(day), ex_dates_);
    const double* values = evaluator_.values(node_.inner->outputs().front());
    for (Lane lane = 0; lane < lanes_; ++lane) {
      if (!std::isnan(column(0)[lane])) finished_[lane] = values[lane];
    }
    std::ranges::fill(bar_, kNaN);
    ex_dates_.clear();
  }

  const Node& node_;
  std::size_t lanes_;
  Evaluator evaluator_;
  /// The session so far, column by column.
  Buffer<double> bar_;
  Buffer<double> finished_;
  Buffer<ExDate> ex_dates_;

  std::vector<std::optional<FoldRule>> folds_;
  std::optional<Day> session_;
};

}  // namespace

std::unique_ptr<Operator> make_daily(const Node& node, const Runtime& runtime) {
  return std::make_unique<Daily>(node, runtime);
}

}  // namespace liushui
