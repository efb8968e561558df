#include "engine/query/persist.h"

#include "engine/stream/action.h"

namespace liushui {
namespace {

/// Loads a column's tiles into memory. A file that is lost or damaged already is passed over, and
/// made again when it is read.
void hold(const Panel& panel, const Column& column, Persisted& persisted) {
  const std::size_t rows = panel.calendar().size();
  for (const Group& group : panel.groups()) {
    const Hash key = panel.key_of(group, column).lineage;
    HeldFile& file = persisted.in_memory[key];
    file.bytes.resize(TileRun::capacity(rows, group.width));
    if (!file.tiles.read(panel.path_of(group, column), key, {rows, group.width}, 0, rows,
                         file.bytes)) {
      persisted.in_memory.erase(key);
      continue;
    }
    persisted.memory_bytes += file.bytes.size();
  }
}

std::size_t held_bytes_of_column(const Panel& panel) {
  std::size_t bytes = 0;
  for (const Group& group : panel.groups())
    bytes += TileRun::capacity(panel.calendar().size(), group.width);
  return bytes;
}

}  // namespace

std::shared_ptr<Persisted> persist(Dataset dataset, const Indicators& indicators,
                                   StorageLevel level, const ActionOptions& options) {
  dataset.persisted = std::make_shared<const Persisted>(Persisted{indicators});
  MemoryBudget budget(options.memory_limit);
  const Action action =
      start_action(dataset, {.indicators = {}, .may_read_all_persisted = true}, options, budget);
  Panel& panel = action.context->panel();
  const Materializer& materializer = *action.context->materializer();

  auto persisted =
      std::make_shared<Persisted>(Persisted{indicators, level != StorageLevel::kMemoryOnly});
  persisted->left_out = materializer.left_out();
  for (const std::string& name : persisted->left_out) persisted->indicators.erase(name);
  std::span<const Column> columns = materializer.columns();
  const std::size_t room = level == StorageLevel::kDiskOnly ? 0 : options.memory_limit / 2;
  const std::size_t held = std::min(columns.size(), room / held_bytes_of_column(panel));
  if (!persisted->uses_disk) columns = columns.first(held);
  panel.prepare(columns);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (const Group& group : panel.groups())
      persisted->files.push_back(panel.path_of(group, columns[i]));
    if (i < held) hold(panel, columns[i], *persisted);
  }
  if (!persisted->uses_disk) {
    remove_files(*persisted);
    persisted->files.clear();
  }
  return persisted;
}

void remove_files(const Persisted& persisted) {
  std::error_code ignored;
  for (const Path& path : persisted.files) std::filesystem::remove(path, ignored);
}

}  // namespace liushui
