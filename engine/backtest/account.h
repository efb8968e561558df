#pragma once

#include <string>
#include <vector>

#include "engine/analysis/performance.h"
#include "engine/base/warnings.h"
#include "engine/stream/options.h"
#include "engine/trading/ledger.h"
#include "engine/trading/rules.h"

namespace liushui {

struct Position {
  Shares size = 0;
  Shares sellable = 0;
  double average_price = 0;
  double price = 0;
  /// Its share of equity.
  double weight = 0;
  Time opened = 0;
};

/// A run's money, holdings and records: live during the run, and its result afterwards.
class Account {
 public:
  static constexpr std::size_t kBytesPerLane = sizeof(Holding) + (5 * sizeof(double));

  Account(std::shared_ptr<MemoryBudget> budget, std::vector<std::string> symbols, Money cash,
          const Rules& rules, const JournalOptions& journal);

  /// Canonical, by lane.
  const std::vector<std::string>& symbols() const { return symbols_; }
  const Ledger& ledger() const { return ledger_; }
  const Journal& journal() const { return journal_; }

  double cash() const { return ledger_.cash().value(); }
  double equity() const { return ledger_.equity().value(); }
  bool holds(Lane lane) const { return ledger_.held().contains(lane); }
  /// In the order they were opened.
  std::vector<Lane> held() const;
  Position position(Lane lane) const;

  /// The rest is for a run that has finished.
  Metrics metrics() const;
  double periods_per_year() const;
  /// What the run assumed, after the doubts that it accepted.
  std::vector<Warning> coded_warnings() const { return warnings_.all(); }
  /// The same, as sentences.
  std::vector<std::string> warnings() const;
  const ActionStats& stats() const { return stats_; }
  const std::string& data_fingerprint() const { return data_fingerprint_; }

 private:
  friend class Context;

  std::shared_ptr<MemoryBudget> budget_;
  std::vector<std::string> symbols_;
  Money initial_cash_;
  bool like_qka_;
  double risk_free_;
  Journal journal_;
  /// The last price of each lane, which the market keeps up to date.
  Buffer<double> prices_;
  Ledger ledger_;
  Warnings warnings_;
  ActionStats stats_;
  std::string data_fingerprint_;
};

}  // namespace liushui
