#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/base/file.h"

namespace liushui {

/// A small table of listings, corporate actions or sessions, read a column at a time. A reader is
/// asked only for columns that the table has, and throws if it cannot make sense of a cell.
struct ReferenceTable {
  /// What errors call the table.
  std::string name;
  /// The columns' names, in lower case.
  std::vector<std::string> columns;
  std::size_t rows = 0;

  /// The `symbol` column, canonical.
  std::function<std::vector<std::string>()> symbols;
  /// A blank cell is empty text.
  std::function<std::vector<std::string>(const std::string& column)> texts;
  /// A blank cell is NaN.
  std::function<std::vector<double>(const std::string& column)> numbers;
  /// Dates as days since 1970. A blank cell is NaN.
  std::function<std::vector<double>(const std::string& column)> days;
  /// The table of only these rows, which ascend.
  std::function<ReferenceTable(const std::vector<std::size_t>& rows)> select;
};

/// Opens a table as `liushui import` and `liushui update` store it.
ReferenceTable open_reference_table(const Path& path);

}  // namespace liushui
