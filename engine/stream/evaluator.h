#pragma once

#include <memory>
#include <vector>

#include "engine/plan/plan.h"

namespace liushui {

/// One row of a plan's columns.
class ColumnSource {
 public:
  /// Valid until the source moves on.
  virtual const double* column(std::size_t index) = 0;

 protected:
  ~ColumnSource() = default;
};

/// Computes a plan one row at a time. Operators with state run on every row; the rest, such as
/// cross-sections, only when something reads them.
class Evaluator {
 public:
  /// `setup` gives the kernels, budget, lanes and bars a session. The plan must outlive this.
  Evaluator(const Plan& plan, ColumnSource& columns, const OperatorSetup& setup);

  /// Computes the row that the columns have moved to.
  void step(Time time, std::span<const ExDate> ex_dates);
  /// One value for each lane, valid until the next step.
  const double* values(NodeId id);

 private:
  struct Slot {
    std::unique_ptr<Operator> op;
    Buffer<double> out;
    std::vector<const double*> inputs;
    std::size_t computed_at = 0;
  };

  const Plan& plan_;
  ColumnSource& columns_;
  std::vector<Slot> slots_;
  std::vector<NodeId> stateful_;

  Row row_;
  std::size_t steps_ = 0;
  Presence presence_;
};

}  // namespace liushui
