#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/base/nan.h"
#include "engine/market/rulebook.h"
#include "engine/panel/bar_file.h"
#include "engine/panel/dataset.h"
#include "engine/panel/ex_date.h"
#include "engine/panel/twins.h"

namespace liushui {

/// What reading a symbol found out. Times are `kLatest` where there is nothing to report.
struct SymbolNotes {
  /// The previous close of the first traded bar, which for a new listing is the issue price.
  double first_preclose = kNaN;
  HistoryMarks history{};
  Time first_traded = kLatest;
  Time last_traded = kEarliest;
  /// The file's last row, traded or not, also if that is beyond the calendar.
  Time last_row = kEarliest;
  /// Nonzero if the file has rows for suspended days, so that a missing row is missing data.
  std::uint64_t keeps_suspended_days = 0;
  Time unexplained_fall = kLatest;
  Time disputed_action = kLatest;
  Time rising_preclose = kLatest;
  Time looks_adjusted = kLatest;
  Time price_not_positive = kLatest;
  Time volume_without_close = kLatest;
  std::uint32_t has_ratios = 0;
  std::uint32_t has_too_many_ex_dates = 0;
};

/// One symbol's bars on a calendar, with suspended bars absent and prices on the data set's basis.
class SymbolBars {
 public:
  /// Memory for each calendar row, besides the file's own working memory.
  static constexpr std::size_t kBytesPerRow = (3 * sizeof(double)) + 1;

  /// An empty `calendar` stands for the file's own timestamps. `known_times` is for
  /// `BarFile::align`.
  SymbolBars(const Dataset& dataset, const SymbolSource& source, const Rulebook& rulebook,
             std::span<const Time> calendar, MemoryBudget& budget,
             std::span<const Time> known_times = {});
  SymbolBars(const SymbolBars&) = delete;
  SymbolBars& operator=(const SymbolBars&) = delete;
  ~SymbolBars();

  const BarFile& file() const { return file_; }
  std::span<const Time> calendar() const { return calendar_; }
  std::span<const std::uint8_t> traded() const { return traded_; }

  /// NaN where the bar is absent. Valid until the next call on this object. Finding suspensions
  /// takes "volume", so that is not decoded again if it is read first.
  std::span<const double> read(std::string_view field);
  /// Ascending, with lane 0. Empty unless the files hold raw prices.
  std::span<const ExDate> ex_dates();
  SymbolNotes notes();

 private:
  void find_traded_bars();
  void drop_sessions_without_volume();
  void load(std::string_view field);
  void load_into(std::string_view field, std::span<double> out);
  void load_from_daily_file(std::string_view field, std::span<double> out);
  SymbolBars* daily_bars();
  void find_own_ex_dates();
  void adopt_daily_ex_dates(SymbolBars& daily);
  void adjust_prices();
  Time find_adjusted_prices();

  const Dataset& dataset_;
  const SymbolSource& source_;
  const Rulebook& rulebook_;
  MemoryBudget& budget_;
  BarFile file_;
  Buffer<Time> own_calendar_;
  std::span<const Time> calendar_;
  Buffer<std::uint8_t> traded_;
  Buffer<double> close_;
  Buffer<double> values_;
  /// The stored field that `values_` holds, unchanged on traded rows; else empty.
  std::string loaded_;
  Buffer<ExDate> ex_dates_;
  bool has_ex_dates_ = false;
  SymbolNotes notes_;
  struct Daily;
  std::unique_ptr<Daily> daily_;
};

}  // namespace liushui
