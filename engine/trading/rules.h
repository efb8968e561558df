#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "engine/market/rulebook.h"

namespace liushui {

enum class FillTiming : std::uint8_t { kNextOpen, kNextClose, kNextVwap, kClose };

/// When an order may fill at the price limit that works against it.
enum class LimitFill : std::uint8_t { kNever, kOpened, kTraded };

/// How much worse than the quoted price a fill is.
struct Slippage {
  /// A share of the price, or a number of ticks.
  double size = 0;
  bool is_in_ticks = false;
};

/// How orders become fills. The defaults are the exchanges' rules and a common broker's charges.
struct Rules {
  /// No cost, volume cap, price limit, lot or T+1.
  static Rules frictionless();
  /// QKA's costs and metrics, and its immediate orders that fill at any price.
  static Rules qka();

  double commission_rate = 0.00025;
  double min_commission = 5;
  /// A share of the price. See `slippage_of`.
  double slippage = 0.001;
  /// By `Asset`. Where one is set, it replaces `slippage`.
  std::array<std::optional<Slippage>, kAssets> asset_slippage{};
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
  /// Lets an immediate order name any price within the bar, though the bar has been seen.
  bool named_prices = false;
  /// Yearly, for the metrics alone: cash earns nothing.
  double risk_free = 0.03;
  std::shared_ptr<const Rulebook> rulebook = std::make_shared<const Rulebook>();

  /// Leaves amounts unrounded, and charges `qka_stamp_duty` on sales.
  bool like_qka = false;
  double qka_stamp_duty = 0.0005;

  void set_slippage(Asset asset, Slippage own) {
    asset_slippage.at(static_cast<std::size_t>(asset)) = own;
  }
  /// Bond and money funds follow other funds unless they have their own, but take one tick in
  /// place of a share of the price: they cost about 100 yuan, and are quoted a tick apart.
  Slippage slippage_of(Asset asset) const;

  /// Throws if a figure is out of range.
  void validate() const;
};

}  // namespace liushui
