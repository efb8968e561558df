#include "engine/stream/history.h"

#include <algorithm>

namespace liushui {

void History::push(const double* values, std::span<const ExDate> ex_dates) {
  for (const ExDate& ex_date : ex_dates) {
    for (std::size_t index = 0; unit_ != 0 && index < std::min(pushed_, capacity_); ++index) {
      double& value = slot(index)[ex_date.lane];
      value = ex_date.restate(value, unit_);
    }
  }
  std::copy_n(values, lanes_, slot(pushed_++));
}

void History::copy_last(std::size_t rows, double* out) const {
  for (std::size_t index = pushed_ - rows; index < pushed_; ++index) {
    out = std::copy_n(slot(index), lanes_, out);
  }
}

}  // namespace liushui
