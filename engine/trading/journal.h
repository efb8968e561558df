#pragma once

#include <string>
#include <vector>

#include "engine/base/spool.h"
#include "engine/store/hash.h"
#include "engine/trading/records.h"

namespace liushui {

struct JournalOptions {
  Path scratch_folder;
  /// If given, the journal keeps just the digest and this many rows of equity, all in memory.
  std::optional<std::size_t> equity_rows{};
};

/// Everything that happened in a run, spilled to a scratch file as it grows.
class Journal {
 public:
  static constexpr std::size_t kBlockBytes = 32 * kKilobyte;
  /// The most memory that a journal takes, its lists of blocks aside.
  static constexpr std::size_t kBytes = 7 * kBlockBytes;

  Journal(const std::vector<std::string>& symbols, const JournalOptions& options,
          MemoryBudget& budget);

  bool keeps_records() const { return keeps_records_; }
  void prefetch_lane(Lane lane) const { prefetch(&symbol_hashes_[lane]); }
  void add(const Fill& fill);
  void add(const Event& event) {
    if (keeps_records_) events_.push_back(event);
  }
  void add(const OrderRecord& order) {
    if (keeps_records_) orders_.push_back(order);
  }

  /// An equity row is preceded by the holdings that changed since the last row, and then by the
  /// price of every holding in lane order. `positions` is rebuilt from those.
  void add_holding(Lane lane, Shares shares, double average_price, std::uint64_t sequence);
  void add_prices(std::span<const double> prices) { prices_.append(prices); }
  void add(const EquityRow& row);

  std::vector<Fill> fills(std::size_t first = 0) const { return fills_.read(first); }
  std::vector<Event> events() const { return events_.read(); }
  /// Every order that has ended, in the order in which they were placed.
  std::vector<OrderRecord> orders() const;
  std::vector<EquityRow> equity() const { return equity_.read(); }
  std::vector<PositionRow> positions() const;

  /// A hash of the fills and the equity rows, which is equal for runs with the same result.
  std::string digest() const { return digest_.finish().hex(); }
  Spool& spool() { return spool_; }
  std::uint64_t spilled_bytes() const { return spool_.size(); }

 private:
  struct HoldingChange {
    std::uint32_t row;
    Lane lane;
    Shares shares;
    double average_price;
    std::uint64_t sequence;
  };

  std::size_t block_bytes() const { return keeps_records_ ? kBlockBytes : 0; }

  bool keeps_records_;
  Spool spool_;
  Buffer<std::uint64_t> symbol_hashes_;
  RecordLog<Fill> fills_;
  RecordLog<Event> events_;
  RecordLog<OrderRecord> orders_;
  RecordLog<EquityRow> equity_;
  RecordLog<HoldingChange> holdings_;
  RecordLog<double> prices_;
  Hasher digest_;
};

}  // namespace liushui
