#pragma once

#include "engine/stream/evaluator.h"
#include "engine/stream/partition_reader.h"

namespace liushui {

/// Runs a plan over a panel, row by row. The plan's columns must be prepared.
class Pipeline {
 public:
  /// Rows from `first` to before `end` will be read. A plan with state starts from row 0 anyway.
  Pipeline(Plan plan, const Panel& panel, std::size_t first, std::size_t end,
           Partitioning partitioning, const OperatorSetup& setup);

  const Plan& plan() const { return plan_; }
  /// The row that `advance` moves to.
  std::size_t next_row() const { return next_; }
  void advance();

  /// Of the current row.
  std::span<const ExDate> ex_dates() const { return ex_dates_; }
  const double* values(NodeId id) { return evaluator_.values(id); }

  const PartitionReader& reader() const { return reader_; }

 private:
  Plan plan_;
  const Panel& panel_;
  std::size_t next_;
  std::span<const ExDate> ex_dates_;
  PartitionReader reader_;
  Evaluator evaluator_;
};

}  // namespace liushui
