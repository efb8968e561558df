#include "engine/kernels/market_fields.h"

#include <utility>

#include "engine/base/nan.h"
#include "engine/market/rulebook.h"
#include "engine/panel/dataset.h"

namespace liushui {
namespace {

class ListedDays final : public Operator {
 public:
  explicit ListedDays(const OperatorSetup& setup)
      : calendar_(setup.rulebook->calendar()), listed_(setup.lanes, kNaN, &setup.budget) {
    for (Lane lane = 0; lane < listed_.size(); ++lane) {
      if (const std::optional<Day> day = setup.dataset->symbols[lane].list_date) {
        listed_[lane] = calendar_.sessions_before(*day);
      }
    }
  }

  void compute(const Row& row, Inputs /*inputs*/, double* out) override {
    if (std::exchange(today_, day_of(row.time)) != day_of(row.time)) {
      sessions_ = calendar_.sessions_before(today_ + 1);
    }
    for (Lane lane = 0; lane < listed_.size(); ++lane) {
      const double days = sessions_ - listed_[lane];
      out[lane] = std::isnan(row.close[lane]) || days < 1 ? kNaN : days;
    }
  }

 private:
  const TradingCalendar& calendar_;
  Buffer<double> listed_;
  Day today_ = kFirstDay;
  double sessions_ = 0;
};

class PriceLimit final : public Operator {
 public:
  explicit PriceLimit(const OperatorSetup& setup)
      : dataset_(*setup.dataset),
        rulebook_(*setup.rulebook),
        is_upper_(setup.parameter > 0),
        rules_(setup.lanes, &setup.budget) {}

  void compute(const Row& row, Inputs inputs, double* out) override {
    for (Lane lane = 0; lane < rules_.size(); ++lane) {
      const bool has_base = inputs[0][lane] > 0 && !std::isnan(row.close[lane]);
      out[lane] = has_base ? limit_of(lane, day_of(row.time), inputs) : kNaN;
    }
  }

 private:
  double limit_of(Lane lane, Day day, Inputs inputs) {
    SecurityRules& rules = rules_[lane];
    if (day > rules.valid_to) {
      const SymbolSource& source = dataset_.symbols[lane];
      rules = rulebook_.rules_for(rulebook_.classify(source.symbol, source.name), day,
                                  source.list_date);
    }
    const std::optional<BandRule> rule = rules.band_rule(day, is_true(inputs[1][lane]));
    if (!rule) return kNaN;
    const PriceBand band = price_band(Price::of(inputs[0][lane]), rules.tick, *rule);
    for (const double price : {inputs[2][lane], inputs[3][lane]}) {
      if (!std::isnan(price) && !band.contains(Price::of(price))) return kNaN;
    }
    return (is_upper_ ? band.up : band.down).value();
  }

  const Dataset& dataset_;
  const Rulebook& rulebook_;
  bool is_upper_;
  Buffer<SecurityRules> rules_;
};

}  // namespace

std::unique_ptr<Operator> make_listed_days(const OperatorSetup& setup) {
  return std::make_unique<ListedDays>(setup);
}

std::unique_ptr<Operator> make_price_limit(const OperatorSetup& setup) {
  return std::make_unique<PriceLimit>(setup);
}

}  // namespace liushui
