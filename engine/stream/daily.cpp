#include "engine/stream/daily.h"

#include <algorithm>
#include <cmath>

#include "engine/base/nan.h"

namespace liushui {
namespace {

using Fold = void (*)(std::span<double> so_far, const double* latest);

/// Merges a minute's values into the session's. Where one of the two is NaN, the other is kept.
template <auto Merge>
void fold(std::span<double> so_far, const double* latest) {
  for (std::size_t lane = 0; lane < so_far.size(); ++lane) {
    if (std::isnan(latest[lane])) continue;
    so_far[lane] = std::isnan(so_far[lane]) ? latest[lane] : Merge(so_far[lane], latest[lane]);
  }
}

double first(double earlier, double /*later*/) { return earlier; }
double last(double /*earlier*/, double later) { return later; }
double highest(double earlier, double later) { return std::max(earlier, later); }
double lowest(double earlier, double later) { return std::min(earlier, later); }
double total(double earlier, double later) { return earlier + later; }

/// The fold for a table's value that lasts, where NaN says that it has ended.
void replace(std::span<double> so_far, const double* latest) {
  std::copy_n(latest, so_far.size(), so_far.begin());
}

Fold fold_for(const Column& column) {
  if (column.table && column.table->fill() != TableFill::kNone) return replace;
  if (!column.is_stored()) return fold<last>;
  if (column.name == "open" || column.name == "preclose") return fold<first>;
  if (column.name == "high") return fold<highest>;
  if (column.name == "low") return fold<lowest>;
  if (column.name == "volume" || column.name == "amount") return fold<total>;
  return fold<last>;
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
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      folds_[i](std::span(bar_).subspan(i * lanes_, lanes_), inputs[i]);
    }
    for (Lane lane = 0; lane < lanes_; ++lane) {
      out[lane] = std::isnan(row.close[lane]) ? kNaN : finished_[lane];
    }
  }

 private:
  const double* column(std::size_t index) override { return &bar_[index * lanes_]; }

  void finish_session(Day day) {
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

  std::vector<Fold> folds_;
  std::optional<Day> session_;
};

}  // namespace

std::unique_ptr<Operator> make_daily(const Node& node, const Runtime& runtime) {
  return std::make_unique<Daily>(node, runtime);
}

}  // namespace liushui
