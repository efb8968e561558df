#include "engine/panel/dataset.h"

#include "engine/base/error.h"
#include "engine/base/symbol.h"

namespace liushui {

Dataset Dataset::from_folder(const Path& folder) {
  Dataset dataset;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = display(entry.path().stem());
    if (entry.path().extension() == ".parquet" && !name.starts_with('.')) {
      dataset.symbols.push_back({.symbol = canonical_symbol(name), .file = entry.path()});
    }
  }
  if (error) fail("Cannot list ", display(folder), ": ", error.message(), ".");
  if (dataset.symbols.empty()) fail(display(folder), " holds no <symbol>.parquet file.");
  return dataset;
}

}  // namespace liushui
