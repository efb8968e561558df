#include "engine/datadir/reference_table.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/nan.h"
#include "engine/base/symbol.h"
#include "engine/base/text.h"
#include "engine/store/parquet_part.h"

namespace liushui {
namespace {

/// Reads whole columns of a Parquet file, by their names in lower case.
class TableFile {
 public:
  explicit TableFile(const Path& path) : name_(display(path)), file_(path, unlimited_) {
    for (const std::string& column : file_.columns()) columns_.push_back(lower_case(trim(column)));
  }

  const std::string& name() const { return name_; }
  const std::vector<std::string>& columns() const { return columns_; }
  std::size_t rows() const { return file_.rows(); }

  std::vector<std::string> texts(const std::string& column) {
    std::vector<std::string> cells(rows());
    file_.read_texts(place_of(column), cells);
    return cells;
  }

  std::vector<std::string> symbols() {
    constexpr std::size_t kDigits = 6;
    std::vector<std::string> cells = texts("symbol");
    for (std::string& cell : cells) {
      if (cell.empty()) fail(name_, " has a row without a symbol.");
      // A column of numbers has the code 000001 as 1.
      if (cell.size() < kDigits && std::ranges::all_of(cell, is_digit)) {
        cell.insert(0, kDigits - cell.size(), '0');
      }
      cell = canonical_symbol(cell);
    }
    return cells;
  }

  std::vector<double> numbers(const std::string& column) {
    std::vector<double> values(rows());
    file_.read_numbers(place_of(column), 0, values);
    return values;
  }

  std::vector<double> days(const std::string& column) {
    std::vector<double> values;
    for (const std::string& cell : texts(column)) {
      const std::optional<Time> time = parse_time(cell);
      if (!time && !cell.empty()) {
        fail(name_, ": '", column, "' holds '", cell, "'. Write dates as 2024-01-31.");
      }
      values.push_back(time ? day_of(*time) : kNaN);
    }
    return values;
  }

 private:
  std::size_t place_of(const std::string& column) const {
    if (std::ranges::count(columns_, column) > 1) fail(name_, " has two '", column, "' columns.");
    return static_cast<std::size_t>(std::ranges::find(columns_, column) - columns_.begin());
  }

  std::string name_;
  MemoryBudget unlimited_;
  ParquetPart file_;
  std::vector<std::string> columns_;
};

template <class Cell>
std::vector<Cell> take_rows(const std::vector<Cell>& cells, const std::vector<std::size_t>& rows) {
  std::vector<Cell> taken;
  taken.reserve(rows.size());
  for (const std::size_t row : rows) taken.push_back(cells[row]);
  return taken;
}

ReferenceTable view_of(const std::shared_ptr<TableFile>& file,
                       const std::vector<std::size_t>& rows) {
  return {
      .name = file->name(),
      .columns = file->columns(),
      .rows = rows.size(),
      .symbols = [=] { return take_rows(file->symbols(), rows); },
      .texts = [=](const std::string& column) { return take_rows(file->texts(column), rows); },
      .numbers = [=](const std::string& column) { return take_rows(file->numbers(column), rows); },
      .days = [=](const std::string& column) { return take_rows(file->days(column), rows); },
      .select = [=](const auto& fewer) { return view_of(file, take_rows(rows, fewer)); },
  };
}

}  // namespace

ReferenceTable open_reference_table(const Path& path) {
  const auto file = std::make_shared<TableFile>(path);
  std::vector<std::size_t> rows(file->rows());
  std::iota(rows.begin(), rows.end(), 0);
  return view_of(file, rows);
}

}  // namespace liushui
