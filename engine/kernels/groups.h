#pragma once

#include <span>

#include "engine/kernels/operator.h"

namespace liushui {

/// Divides the lanes among the groups of a cross-section. Within a group they stay in order, so
/// sums do not depend on how groups are numbered.
class Groups {
 public:
  explicit Groups(const OperatorSetup& setup);

  /// Takes the row's groups from the second input, if the operator has groups. A lane whose group
  /// is NaN is in none.
  void arrange(Inputs inputs);

  template <class Visit>
  void for_each(Visit visit) const {
    std::size_t first = 0;
    for (const std::size_t end : ends_) {
      visit(std::span(lanes_).subspan(first, end - first));
      first = end;
    }
  }

 private:
  Buffer<Lane> lanes_;
  Buffer<std::size_t> ends_;
  /// Each lane's group when the lanes were last arranged, which seldom changes. It is empty without
  /// groups.
  Buffer<double> labels_;
};

}  // namespace liushui
