#pragma once

#include "engine/base/money.h"
#include "engine/base/time.h"

namespace liushui {

/// What a holder gets on an ex-date, per share held.
struct CorporateAction {
  Day ex_date = 0;
  Day record_date = 0;
  Day pay_date = 0;
  /// The dividend in cash, before tax.
  Price cash{};
  /// Shares paid from profit (送股), which are taxed at par.
  Rate bonus{};
  /// Shares from capital reserves (转增). Negative in a consolidation.
  Rate transfer{};
  /// Shares offered in a rights issue (配股), at `rights_price` each.
  Rate rights{};
  Price rights_price{};
  /// False if only the date is on record. Amounts of zero say that holders get nothing.
  bool has_amounts = true;

  /// Takes each amount to its nearest decimal. Throws on NaN and on what does not fit.
  void set_amounts(double in_cash, double in_bonus, double in_transfer, double in_rights,
                   double price_of_rights);

  /// Shares after the action for each share before it, rights left out.
  Rate share_multiple() const { return kOne + bonus + transfer; }
  /// The exchanges' ex-rights price, rounded half up to the tick.
  Price ex_price(Price close, Price tick) const;
};

}  // namespace liushui
