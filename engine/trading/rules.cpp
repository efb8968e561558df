#include "engine/trading/rules.h"

#include "engine/base/error.h"

namespace liushui {
namespace {

void check_fraction(const char* name, double value) {
  if (!(value >= 0 && value < 1))
    fail(name, " is ", value, ", but must be at least 0 and below 1: 0.001 means 0.1%.");
}

}  // namespace

Rules Rules::frictionless() {
  Rules rules;
  rules.commission_rate = rules.min_commission = rules.slippage = 0;
  rules.volume_limit.reset();
  rules.t_plus_one = rules.price_limits = rules.lots = rules.taxes = false;
  return rules;
}

Rules Rules::qka() {
  Rules rules = frictionless();
  rules.commission_rate = 0.00025;
  rules.min_commission = 5;
  rules.slippage = 0.001;
  rules.like_qka = true;
  return rules;
}

void Rules::validate() const {
  check_fraction("commission_rate", commission_rate);
  check_fraction("slippage", slippage);
  check_fraction("stamp_duty_rate", qka_stamp_duty);
  if (!(min_commission >= 0 && min_commission <= 1e9)) {
    fail("min_commission is ", min_commission, ", but must be from 0 to a billion yuan.");
  }
  if (volume_limit && !(*volume_limit > 0 && *volume_limit <= 1)) {
    fail("volume_limit is ", *volume_limit,
         ", but must be above 0 and at most 1, or none for no cap.");
  }
}

}  // namespace liushui
