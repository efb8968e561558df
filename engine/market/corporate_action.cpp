#include "engine/market/corporate_action.h"

namespace liushui {

void CorporateAction::set_amounts(double in_cash, double in_bonus, double in_transfer,
                                  double in_rights, double price_of_rights) {
  cash = Price::of(in_cash);
  bonus = Rate::of(in_bonus);
  transfer = Rate::of(in_transfer);
  rights = Rate::of(in_rights);
  rights_price = Price::of(price_of_rights);
}

Price CorporateAction::ex_price(Price close, Price tick) const {
  const Int128 value =
      (Int128{(close - cash).units} * Rate::kScale) + (Int128{rights_price.units} * rights.units);
  const Int128 per_tick = Int128{(share_multiple() + rights).units} * tick.units;
  return {narrow((value + (per_tick / 2)) / per_tick * tick.units)};
}

}  // namespace liushui
