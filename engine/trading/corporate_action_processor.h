#pragma once

#include "engine/trading/blotter.h"

namespace liushui {

/// Books dividends, new shares, rights, delistings, and ex-dates known only by their ratio.
class CorporateActionProcessor {
 public:
  CorporateActionProcessor(Market& market, Ledger& ledger, Blotter& orders, const Rules& rules,
                           MemoryBudget& budget);

  static std::size_t bytes(const Dataset& dataset);

  /// Books what falls due before the market's current bar opens.
  void open_bar();
  /// Books the part of `open_bar` that is known without the bar: payments, listed actions and
  /// delistings.
  void book_due();

  /// Dividends declared and not yet paid, before tax.
  Money receivable() const;
  /// Scales the unpaid dividends from the ledger's holdings to `shares`, which has a count for each
  /// lane.
  void prorate_payments(std::span<const Shares> shares);

 private:
  struct Due {
    Day day = 0;
    Lane lane = 0;
    /// The action to book, or null for a delisting.
    const CorporateAction* action = nullptr;
  };
  struct Payment {
    Day day = 0;
    Lane lane = 0;
    Money amount;
    Money withheld;
  };

  void book(Lane lane, const CorporateAction& action);
  void declare_dividend(Lane lane, const CorporateAction& action);
  void issue_shares(Lane lane, const CorporateAction& action);
  void offer_rights(Lane lane, Shares entitled, Price price);
  void lock_new_shares(Lane lane, Shares shares);
  void pay(const Payment& payment, bool was_receivable);
  void divide_by_ratio(const ExDate& ex_date);
  void delist(Lane lane);
  Event event(Lane lane, EventKind kind) const {
    return {.time = market_.now(), .lane = lane, .kind = kind};
  }

  Market& market_;
  Ledger& ledger_;
  Blotter& orders_;
  const Rules& rules_;
  /// Everything that falls due in the run, by day and then by lane.
  Buffer<Due> schedule_;
  std::size_t next_ = 0;
  Buffer<Payment> payments_;
  /// Symbols with a listed action since their last traded bar, whose ratios need no booking.
  LaneSet explained_;
};

}  // namespace liushui
