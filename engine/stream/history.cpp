#include "engine/stream/history.h"

#include <algorithm>

namespace liushui {

void History::push(const double* values, std::span<const ExDate> ex_dates) {
  for (const ExDate& ex_date : scaling_.changes() ? ex_dates : ex_dates.first(0)) {
    const Restatement restated(ex_date, scaling_);
    for (std::size_t index = 0; index < std::min(pushed_, capacity_); ++index) {
      slot(index)[ex_date.lane] = restated(slot(index)[ex_date.lane]);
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
