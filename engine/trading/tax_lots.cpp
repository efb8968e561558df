#include "engine/trading/tax_lots.h"

#include <algorithm>

namespace liushui {
namespace {

Money share_of(Money whole, Shares part, Shares total) {
  return part == total ? whole : Money{scale_rounded(whole.units, part, total)};
}

/// The anniversary itself falls in the shorter period.
Money tax_on(const TaxLot& lot, Day sold) {
  if (lot.tax_due == std::array<Money, 3>{}) return {};
  if (sold <= add_months(lot.bought, 1)) return lot.tax_due[0];
  return sold <= add_months(lot.bought, 12) ? lot.tax_due[1] : lot.tax_due[2];
}

}  // namespace

TaxLots::Release TaxLots::preview(Shares shares, Day day) const {
  Release release;
  for (const TaxLot& lot : std::span(lots_).subspan(first_)) {
    if (shares == 0 && lot.shares > 0) break;
    const Shares part = std::min(shares, lot.shares);
    release.cost += share_of(lot.cost, part, lot.shares);
    release.tax += share_of(tax_on(lot, day), part, lot.shares);
    shares -= part;
  }
  release.tax = portion(release.tax, kOne, kFen);
  return release;
}

void TaxLots::remove(Shares shares) {
  for (; first_ < lots_.size() && lots_[first_].shares <= shares; ++first_)
    shares -= lots_[first_].shares;
  if (shares > 0) {
    TaxLot& lot = lots_.at(first_);
    lot.cost -= share_of(lot.cost, shares, lot.shares);
    for (Money& due : lot.tax_due) due -= share_of(due, shares, lot.shares);
    lot.shares -= shares;
  }
  if (2 * first_ >= lots_.size()) {
    lots_.erase(lots_.begin(), lots_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
  }
}

void TaxLots::rescale(Shares before, Shares after) {
  Shares old_so_far = 0;
  Shares new_so_far = 0;
  for (TaxLot& lot : all()) {
    old_so_far += lot.shares;
    lot.shares = scale_down(old_so_far, after, before) - new_so_far;
    new_so_far += lot.shares;
  }
  if (after == 0) remove(0);
}

}  // namespace liushui
