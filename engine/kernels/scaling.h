#pragma once

#include "engine/panel/ex_date.h"

namespace liushui {

/// What an ex-date does to a value: multiplies it by the ratio to the `power`, or, for a logarithm,
/// adds `shift` times the ratio's logarithm.
struct Scaling {
  double power = 0;
  double shift = 0;

  bool changes() const { return power != 0 || shift != 0; }
  bool operator==(const Scaling&) const = default;
};

/// One ex-date's effect on values of one scaling. It takes the old price out before it puts the new
/// one in, so that a flat day stays exactly flat.
class Restatement {
 public:
  Restatement(const ExDate& ex_date, Scaling scaling);

  double operator()(double value) const;

 private:
  bool shifts_;
  double out_ = 1;
  double in_ = 1;
};

}  // namespace liushui
