#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/market/rulebook.h"

namespace liushui {

enum class FillTiming : std::uint8_t { kNextOpen, kNextClose, kNextVwap, kClose };

/// When an order may fill at the price limit that works against it.
enum class LimitFill : std::uint8_t { kNever, kOpened, kTraded };

/// How orders become fills. The defaults are the exchanges' rules and a common broker's charges.
struct Rules {
  /// No cost, volume cap, price limit, lot or T+1.
  static Rules frictionless();
  /// QKA's costs and metrics, and its immediate orders that fill at any price.
  static Rules qka();

  double commission_rate = 0.00025;
  double min_commission = 5;
  double slippage = 0.001;
  /// The share of a bar's volume that its fills may take.
  std::optional<double> volume_limit = 0.25;
  FillTiming fill = FillTiming::kNextOpen;
  LimitFill limit_fill = LimitFill::kNever;
  bool t_plus_one = true;
  bool price_limits = true;
  bool lots = true;
  /// Stamp duty, transfer fee and dividend tax, from the rulebook.
  bool taxes = true;
  bool write_off_delisted = false;
  bool subscribe_rights = true;
  std::shared_ptr<const Rulebook> rulebook = std::make_shared<const Rulebook>();

  /// Leaves amounts unrounded, and charges `qka_stamp_duty` on sales.
  bool like_qka = false;
  double qka_stamp_duty = 0.0005;

  /// Throws if a figure is out of range.
  void validate() const;
};

}  // namespace liushui
