#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/spool.h"
#include "engine/base/time.h"
#include "engine/base/warnings.h"
#include "engine/store/parquet_file.h"

namespace liushui {

/// Per-symbol series made outside the engine, kept in a scratch file. Fill it, then share it.
class ComputedColumns {
 public:
  explicit ComputedColumns(Path scratch_folder) : spool_(std::move(scratch_folder)) {}

  /// Adds one symbol's series. `times` must ascend. `unit` is the power of an ex-date's ratio that
  /// restates the values.
  void add(const std::string& name, int unit, bool is_condition, const std::string& symbol,
           std::span<const Time> times, std::span<const double> values);

  /// Records the state of the file that a symbol's series were computed from.
  void set_source(const std::string& symbol, const Hash& lineage) { sources_[symbol] = lineage; }
  /// Throws if the symbol's file has changed since `set_source`.
  void check_source(const std::string& symbol, const Path& file) const;

  /// Records that the column's past values change with later bars, as in this case.
  /// `bars` is 0, unless only so many of each symbol's first values do.
  void set_leak(const std::string& name, WarningCase leak, std::size_t bars);
  /// The case that `set_leak` recorded, if the leak touches a value from `start` on.
  std::optional<WarningCase> leak(const std::string& name, Time start) const;

  std::vector<std::string> names() const;
  bool is_condition(const std::string& name) const { return columns_.at(name).is_condition; }
  bool has(const std::string& name) const { return columns_.contains(name); }
  int unit(const std::string& name) const { return columns_.at(name).unit; }

  /// Fills one value for each calendar row, NaN where there is none.
  void read(const std::string& name, const std::string& symbol, std::span<const Time> calendar,
            std::span<double> out) const;

 private:
  struct Series {
    std::uint64_t times = 0;
    std::uint64_t values = 0;
    std::size_t count = 0;
  };
  struct Column {
    int unit = 0;
    bool is_condition = false;
    std::map<std::string, Series> by_symbol;
    std::optional<WarningCase> leak;
    Time leak_end = kLatest;
  };

  Spool spool_;
  std::map<std::string, Column> columns_;
  std::map<std::string, Hash> sources_;
};

}  // namespace liushui
