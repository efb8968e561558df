#pragma once

#include <span>

#include "engine/base/lane_set.h"
#include "engine/trading/journal.h"
#include "engine/trading/tax_lots.h"

namespace liushui {

struct Holding {
  Shares shares = 0;
  /// Cannot be sold until the next session.
  Shares locked = 0;
  /// Without fees, restated on ex-dates.
  double average_price = 0;
  Time opened = 0;
  /// Rises with the time of opening.
  std::uint64_t sequence = 0;
  TaxLots lots;

  Shares sellable() const { return shares - locked; }
};

/// Cash and holdings. They change only by posting a fill or an event, which goes into the journal
/// too, so the two always agree.
class Ledger {
 public:
  /// `prices` are each lane's last. Call `reprice` after they change.
  Ledger(Money cash, std::span<const double> prices, Journal& journal, MemoryBudget& budget);

  Money cash() const { return cash_; }
  Money receivable() const { return receivable_; }
  const Holding& holding(Lane lane) const { return holdings_[lane]; }
  const LaneSet& held() const { return held_; }
  const TradeTotals& totals() const { return totals_; }
  /// Of the holdings.
  Money value() const;
  Money equity() const { return cash_ + receivable_ + value(); }
  void reprice() { value_.reset(); }

  /// Starts loading what a fill in `lane` will change, but for its lots.
  void prefetch_lane(Lane lane) const {
    prefetch_whole(&holdings_[lane]);
    prefetch(&shares_[lane]);
    prefetch(&prices_[lane]);
    journal_.prefetch_lane(lane);
  }
  /// `locks` keeps the shares that a buy brings until the next session.
  void post(const Fill& fill, bool locks);
  /// New shares are a purchase if they cost cash; otherwise they spread over the lots there are.
  void post(const Event& event);
  /// Ends a holding as a sale would, for `proceeds`.
  void close(Time time, Lane lane, Money proceeds);

  /// These two put a real account's figures in place. The journal then no longer agrees.
  void adopt_cash(Money cash, Money receivable);
  void adopt_shares(Lane lane, Shares shares, Time time);

  TaxLots& lots(Lane lane) { return holdings_[lane].lots; }
  void set_locked(Lane lane, Shares shares);
  void set_average_price(Lane lane, double price);
  void unlock_all();

  /// Writes an equity row, and the holdings behind it.
  void record(Time time);

 private:
  Money value_of(Lane lane) const;
  /// Values the holdings afresh, and leaves their prices in `held_prices_`.
  Money appraise() const;
  void change_shares(Lane lane, Shares change, Time time);
  /// Takes shares out of their lots, pays the tax that they owe, and returns their whole cost.
  Money release(Time time, Lane lane, Shares shares);

  Journal& journal_;
  std::span<const double> prices_;
  /// Kept once it is asked for, since a strategy may ask after every order.
  mutable std::optional<Money> value_;
  Money cash_;
  Money receivable_;
  Buffer<Holding> holdings_;
  /// The holdings' shares again, side by side, because valuing them is the hottest loop here.
  Buffer<Shares> shares_;
  Scratch<double> held_prices_;
  LaneSet held_;
  LaneSet locked_;
  LaneSet changed_;
  std::uint64_t openings_ = 0;
  TradeTotals totals_;
};

}  // namespace liushui
