#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/file.h"
#include "engine/base/memory.h"
#include "engine/base/time.h"
#include "engine/store/hash.h"

namespace liushui {

/// Identifies a file's contents by its path, stamp and raw footer, without decoding it.
struct Fingerprint {
  FileStamp stamp;
  /// Changes whenever the file does.
  Hash lineage;
  /// Of the size and footer alone, so the same for a copy of the file.
  Hash content;
};
/// Throws, naming the file, if it is missing, empty, cut short or not Parquet.
Fingerprint fingerprint_of(const Path& path);

/// One flat Parquet file, read a column at a time by one thread. Errors name the file.
class ParquetFile {
 public:
  ParquetFile(const Path& path, MemoryBudget& budget);
  ParquetFile(const ParquetFile&) = delete;
  ParquetFile& operator=(const ParquetFile&) = delete;
  ~ParquetFile();

  const Path& path() const;
  std::size_t rows() const;
  const std::vector<std::string>& columns() const;
  /// Whether the column is stored as numbers or booleans.
  bool is_numeric(std::size_t column) const;
  /// An upper bound on the memory that reading one column takes, the output aside.
  std::size_t reader_bytes() const;

  /// Fills `out` with rows from `first` on; row groups outside them are not read. Nulls are NaN,
  /// float32 values their shortest decimal, and text is parsed.
  void read_numbers(std::size_t column, std::size_t first, std::span<double> out);
  /// Fills `out` with every row, from timestamps, dates, text or numbers such as 20240131.
  void read_times(std::size_t column, std::span<Time> out);

 private:
  struct Reader;
  std::unique_ptr<Reader> reader_;
};

/// The version of the Arrow headers that the engine was compiled with.
std::string_view arrow_build_version();

}  // namespace liushui
