#include "engine/panel/dataset.h"

#include "engine/base/error.h"
#include "engine/base/symbol.h"
#include "engine/market/code_changes.h"

namespace liushui {
namespace {

void join_changed_codes(std::vector<SymbolSource>& symbols) {
  for (auto source = symbols.begin(); source != symbols.end();) {
    const std::string current = current_symbol(source->symbol);
    const auto successor = current == source->symbol
                               ? symbols.end()
                               : std::ranges::find(symbols, current, &SymbolSource::symbol);
    if (successor == symbols.end()) {
      ++source;
    } else {
      successor->former_file = source->file;
      source = symbols.erase(source);
    }
  }
}

}  // namespace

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
  join_changed_codes(dataset.symbols);
  return dataset;
}

}  // namespace liushui
