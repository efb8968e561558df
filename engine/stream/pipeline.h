#pragma once

#include "engine/stream/evaluator.h"
#include "engine/stream/partition_reader.h"

namespace liushui {

/// Runs a plan over a panel, row by row. The plan's columns must be prepared.
class Pipeline {
 public:
  /// Prepares to read the rows from `first` to before `end`. It starts earlier if the plan's
  /// windows need that.
  Pipeline(Plan plan, const Panel& panel, std::size_t first, std::size_t end,
           Partitioning partitioning, const Runtime& runtime);

  const Plan& plan() const { return plan_; }
  /// The row that `advance` moves to.
  std::size_t next_row() const { return next_; }
  void advance();

  /// The ex-dates of the current row.
  std::span<const ExDate> ex_dates() const { return ex_dates_; }
  const double* values(NodeId id) {
    return evaluator_.is_computed(id) ? evaluator_.values(id) : compute(id);
  }
  const double* output(std::size_t position) { return values(plan_.outputs()[position]); }

  PartitionReader& reader() { return reader_; }
  /// The time spent in reading and computing so far.
  double seconds() const { return seconds_; }

 private:
  const double* compute(NodeId id);

  Plan plan_;
  const Panel& panel_;
  std::size_t next_;
  std::span<const ExDate> ex_dates_;
  PartitionReader reader_;
  Evaluator evaluator_;
  double seconds_ = 0;
};

}  // namespace liushui
