#include "engine/panel/data_warnings.h"

namespace liushui {

void warn_about_data(const Panel& panel, Time until, Warnings& warnings) {
  const Dataset& dataset = panel.dataset();
  const bool finds_ex_dates = dataset.restates() || dataset.derives_prices();
  if (const Cache chosen = Cache::exactly(dataset.cache_dir);
      chosen.folder() != panel.scratch_folder()) {
    warnings.add(
        "The cache folder is read-only, so a temporary one stands in. Choose another with "
        "cache_dir or LIUSHUI_CACHE.",
        concat(display(chosen.folder().parent_path()), " -> ",
               display(panel.scratch_folder().parent_path())));
  }
  for (Lane lane = 0; lane < panel.lanes(); ++lane) {
    const SymbolNotes& notes = panel.notes(lane);
    const std::string& symbol = dataset.symbols[lane].symbol;
    const auto report = [&](Time time, std::string_view message) {
      if (time != kLatest && time <= until)
        warnings.add(message, concat(symbol, " on ", format_time(time)));
    };
    if (finds_ex_dates && notes.has_ratios == 0) {
      warnings.add(
          "Raw prices with no preclose, corporate actions or adjustment factor: ex-dates "
          "will look like losses.",
          symbol);
    }
    if (notes.has_too_many_ex_dates != 0) {
      warnings.add(
          "preclose or the factor changes the share basis more than twice a month, and each "
          "change counts as an ex-date. Check that it is on the same basis as close.",
          symbol);
    }
    if (notes.first_traded == kLatest && panel.calendar().back() == panel.last_stored()) {
      warnings.add("A file has no bar with both a close and volume, so its symbol never trades.",
                   symbol);
    }
    report(notes.unexplained_fall,
           "A price fell by more than its daily limit with no ex-date on record. It counts as a "
           "loss.");
    report(notes.disputed_action,
           "A corporate action disagrees with preclose, so equity jumps on its ex-date. "
           "Check its date, and that amounts are per share.");
    report(notes.rising_preclose,
           "An ex-date raises the price, which counts as a consolidation. If rows are missing "
           "before it, their returns are lost.");
    report(notes.looks_adjusted,
           "A raw file looks adjusted, or its volume is not in shares: amount / volume lies "
           "persistently outside its bars.");
    report(notes.price_not_positive,
           "Prices at or below zero, as subtractive adjustment gives, are never traded, and "
           "returns across them mean nothing.");
    report(notes.volume_without_close, "A bar with volume but no close counts as suspended.");
  }
}

}  // namespace liushui
