#pragma once

#include <memory>
#include <vector>

#include "engine/plan/plan.h"

namespace liushui {

/// Computes a plan one row at a time. Operators with state run on every row; the rest, such as
/// cross-sections, only when something reads them.
class Evaluator {
 public:
  /// `setup` gives the kernels, budget, lanes and bars a session. The plan must outlive this.
  Evaluator(const Plan& plan, const OperatorSetup& setup);

  /// Moves to the next row. `columns` stay valid until the next step.
  void step(Time time, Inputs columns, std::span<const ExDate> ex_dates);
  /// One value for each lane, valid until the next step.
  const double* values(NodeId id);

 private:
  struct Slot {
    std::unique_ptr<Operator> op;
    Buffer<double> out;
    std::vector<const double*> inputs;
    std::size_t computed_at = 0;
  };

  void track_presence();

  const Plan& plan_;
  std::vector<Slot> slots_;
  std::vector<NodeId> stateful_;
  Inputs columns_;
  Row row_;
  std::size_t steps_ = 0;
  Buffer<std::uint32_t> missed_;
  Buffer<std::uint32_t> missed_after_;
  Buffer<Resumption> resumptions_;
};

}  // namespace liushui
