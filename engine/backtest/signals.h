#pragma once

#include <string>
#include <vector>

#include "engine/backtest/strategy.h"

namespace liushui {

struct SignalsOptions {
  std::string entry;
  std::string exit;
  /// Yuan for each purchase.
  double amount = 0;
  /// When cash is short, the highest is bought first, and NaN last. May be empty.
  std::string priority{};
  Indicators indicators{};
};

/// Buys an unheld symbol while `entry` holds, and sells all of it once `exit` does. Exit wins.
class Signals : public Strategy {
 public:
  explicit Signals(SignalsOptions options);

  Indicators indicators() const override { return options_.indicators; }
  std::vector<Query> queries() const override;
  void on_start(Context& context) override;
  void on_bar(Context& context) override;
  void on_finish(Context& context) override;

 private:
  static LaneSet lanes_where(Context& context, Context::Series condition);
  void enter(Context& context, Lane lane) const;

  SignalsOptions options_;
  Context::Series entry_ = 0;
  Context::Series exit_ = 0;
  std::optional<Context::Series> priority_;
};

}  // namespace liushui
