#include "engine/market/corporate_action.h"

namespace liushui {

Price CorporateAction::ex_price(Price close, Price tick) const {
  const Int128 value =
      (Int128{(close - cash).units} * Rate::kScale) + (Int128{rights_price.units} * rights.units);
  const Int128 per_tick = Int128{(share_multiple() + rights).units} * tick.units;
  return {narrow((value + (per_tick / 2)) / per_tick * tick.units)};
}

}  // namespace liushui
