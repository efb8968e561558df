#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/memory.h"
#include "engine/base/time.h"
#include "engine/store/parquet_file.h"

namespace liushui {

/// One symbol's Parquet file, whatever its row order and column spelling, laid on a calendar.
class BarFile {
 public:
  BarFile(const Path& path, bool daily, MemoryBudget& budget, const Path& former = {});

  const Path& path() const { return file_.path(); }
  /// Standard names of the columns that hold numbers.
  const std::vector<std::string>& fields() const { return fields_; }
  bool has(std::string_view field) const;
  /// The file's own spelling of a field that it has.
  const std::string& stored_name(std::string_view field) const;
  /// The most memory that reading takes, besides the output.
  std::size_t working_bytes() const;

  /// The file's distinct timestamps, ascending. Call before `align`.
  Buffer<Time> distinct_times();
  /// Whether the rows are strictly ascending. Known once the times are read.
  bool is_in_order() const { return in_order_; }
  /// `calendar` holds every timestamp of the file up to its own last one; later rows are not read.
  /// `known` is empty, or what `distinct_times` gave for a file that was in order.
  void align(std::span<const Time> calendar, std::span<const Time> known = {});
  /// The file's last timestamp, also if that is beyond the calendar. Known once it is aligned.
  Time last_time() const { return last_time_; }
  /// Fills one value for each calendar row: NaN where the file has no row, or lacks the field.
  void read(std::string_view field, std::span<double> out);

 private:
  std::size_t column_of(std::string_view field) const;
  Buffer<Time> read_times();
  void check_range(std::string_view field, std::span<double> values) const;
  void read_in_order(std::size_t column, std::span<double> out);
  void read_out_of_order(std::size_t column, std::span<double> out);

  MemoryBudget& budget_;
  ParquetFile file_;
  bool daily_;
  std::size_t time_column_;
  std::vector<std::string> fields_;
  std::vector<std::size_t> field_columns_;
  bool in_order_ = true;
  Time last_time_ = kEarliest;
  std::span<const Time> calendar_;
  /// Each file row's place in the calendar.
  Buffer<std::uint32_t> places_;
};

}  // namespace liushui
