#include "engine/panel/data_warnings.h"

namespace liushui {

void warn_about_data(const Panel& panel, Time until, Warnings& warnings) {
  const Dataset& dataset = panel.dataset();
  const bool finds_ex_dates = dataset.restates() || dataset.derives_prices();
  if (const Cache chosen = Cache::exactly(dataset.cache_dir);
      chosen.folder() != panel.scratch_folder()) {
    warnings.add(WarningCode::kCacheReadOnly,
                 concat(display(chosen.folder().parent_path()), " -> ",
                        display(panel.scratch_folder().parent_path())));
  }
  for (Lane lane = 0; lane < panel.lanes(); ++lane) {
    const SymbolNotes& notes = panel.notes(lane);
    const std::string& symbol = dataset.symbols[lane].symbol;
    const auto report = [&](Time time, WarningCode code) {
      if (time != kLatest && time <= until) warnings.add(code, symbol, time);
    };
    if (finds_ex_dates && notes.has_ratios == 0) {
      warnings.add(WarningCode::kExDatesAssumed, symbol);
    }
    if (notes.has_too_many_ex_dates != 0) {
      warnings.add(WarningCode::kFrequentExDates, symbol);
    }
    if (notes.first_traded == kLatest && panel.calendar().back() == panel.last_stored()) {
      warnings.add(WarningCode::kNeverTrades, symbol);
    }
    report(notes.unexplained_fall, WarningCode::kUnexplainedFall);
    report(notes.disputed_action, WarningCode::kActionOverruled);
    report(notes.rising_preclose, WarningCode::kRisingExDate);
    report(notes.looks_adjusted, WarningCode::kLooksAdjusted);
    report(notes.price_not_positive, WarningCode::kPriceNotPositive);
    report(notes.volume_without_close, WarningCode::kVolumeWithoutClose);
  }
  warn_about_twins(panel, until, warnings);
}

}  // namespace liushui
