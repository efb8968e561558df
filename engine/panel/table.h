#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/base/spool.h"
#include "engine/base/time.h"
#include "engine/store/hash.h"

namespace liushui {

/// How long a table's value lasts.
enum class TableFill : std::uint8_t {
  /// Until the symbol's next row.
  kForward,
  /// Until the table's next date.
  kSnapshot,
  /// For one bar.
  kNone,
};

/// The whole number that stands for a text in the engine. It depends on no other text.
double text_code(std::string_view text);

/// Dated values by symbol, kept in a scratch file. Fill it, then share it.
class Table {
 public:
  /// A table of text lists its `texts`, and its values are their `text_code`s.
  Table(Path scratch_folder, TableFill fill, bool is_condition,
        std::vector<std::string> texts = {});

  /// Either code of a company names it.
  /// `times` ascend by when they are known. Midnight stands for that day's close.
  void add(const std::string& symbol, std::span<const Time> times, std::span<const double> values);

  TableFill fill() const { return fill_; }
  bool has(const std::string& symbol) const;
  bool is_condition() const { return is_condition_; }
  const std::vector<std::string>& texts() const { return texts_; }
  const Hash& lineage() const { return lineage_; }

  /// Fills one value for each calendar row, NaN where there is none.
  void read(const std::string& symbol, std::span<const Time> calendar, std::span<double> out) const;

 private:
  struct Entry {
    Time known;
    double value;
  };
  struct Series {
    std::uint64_t offset = 0;
    std::size_t count = 0;
  };

  /// The rows on which an entry shows, unless a later one replaces it.
  std::span<double> rows_of(Time known, std::span<const Time> calendar,
                            std::span<double> out) const;

  Spool spool_;
  TableFill fill_;
  bool is_condition_;
  std::vector<std::string> texts_;
  std::map<std::string, Series> by_symbol_;
  /// Of a snapshot: when any of its rows became known, ascending.
  std::vector<Time> snapshots_;
  Hash lineage_;
};

}  // namespace liushui
