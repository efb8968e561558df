#include "engine/plan/derived_fields.h"

#include "engine/base/text.h"

namespace liushui {
namespace {

std::string first_known(const Catalog& catalog, std::initializer_list<const char*> names) {
  const auto* found =
      std::ranges::find_if(names, [&](const char* name) { return catalog.knows(name); });
  return found == names.end() ? "" : *found;
}

Derivation derive_listed_days(const Dataset& dataset) {
  const auto is_dated = [](const SymbolSource& source) { return source.list_date.has_value(); };
  if (std::ranges::none_of(dataset.symbols, is_dated)) {
    return {"", "listed_days needs listing dates. Pass securities=, or import a security list."};
  }
  const auto undated = std::ranges::find_if_not(dataset.symbols, is_dated);
  if (undated == dataset.symbols.end()) return {"_listed_days(close)"};
  return {"_listed_days(close)", {}, Warning{WarningCode::kNoListDate, {undated->symbol}}};
}

Derivation derive_limit(const Catalog& catalog, bool is_upper, bool on_daily_bars) {
  const auto column_or = [&](const char* name, const char* otherwise) {
    return catalog.has_column(name) ? name : otherwise;
  };
  std::string base = on_daily_bars ? "delay(close, 1)" : "daily(close)";
  // A minute file's own preclose may be the previous minute's.
  const bool has_daily_files = std::ranges::none_of(catalog.panel().dataset().symbols, &Path::empty,
                                                    &SymbolSource::daily_file);
  if (catalog.has_column("preclose") && (catalog.panel().dataset().is_daily() || has_daily_files)) {
    base = on_daily_bars ? concat("fill_null(_only_if(preclose > 0, preclose), ", base, ")")
                         : "preclose";
  }
  return {concat("_price_limit(", base, ", ", catalog.has_column("is_st") ? kStMark : "0", ", ",
                 column_or("low", "close"), ", ", column_or("high", "close"),
                 is_upper ? ", 1)" : ", -1)"),
          {},
          catalog.has_column("is_st") ? std::nullopt
                                      : std::optional(Warning{WarningCode::kLimitsWithoutSt})};
}

Derivation derive_market_value(const Catalog& catalog) {
  const std::string shares = first_known(catalog, {"total_shares", "total_share", "totalShare"});
  if (!shares.empty()) return {"close * " + shares};
  return {"",
          "market_value needs a total_shares column or table. float_market_value can do with the "
          "turnover rate."};
}

Derivation derive_float_market_value(const Catalog& catalog, bool on_daily_bars) {
  const std::string shares =
      first_known(catalog, {"float_shares", "float_share", "circulating_shares",
                            "circulating_share", "outstanding_share", "liqaShare"});
  if (!shares.empty()) return {"close * " + shares};
  if (on_daily_bars && catalog.panel().dataset().is_daily() && catalog.has_column("turn")) {
    return {"close * volume / (turn / 100)"};
  }
  return {"",
          "float_market_value needs a float_shares column or table, or daily bars with turn, the "
          "turnover rate in percent."};
}

}  // namespace

Derivation derive_field(const std::string& name, const Catalog& catalog, bool on_daily_bars) {
  const Dataset& dataset = catalog.panel().dataset();
  if (name == "returns") return {"close / delay(close, 1) - 1"};
  if (name == "listed_days") return derive_listed_days(dataset);
  if (name == "is_delisting") {
    return {"",
            "is_delisting needs a column of that name, a table called name, or an ST column and "
            "securities with delist_date."};
  }
  if (dataset.prices != Prices::kRaw) {
    return {"", concat(name,
                       " needs the prices that traded, and these are adjusted. Use "
                       "adjust=\"bfq\".")};
  }
  if (name == "vwap") return {"amount / volume"};
  if (name == "market_value") return derive_market_value(catalog);
  if (name == "float_market_value") return derive_float_market_value(catalog, on_daily_bars);
  return derive_limit(catalog, name == "up_limit", on_daily_bars);
}

}  // namespace liushui
