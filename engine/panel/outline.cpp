#include "engine/panel/outline.h"

#include "engine/panel/panel.h"

namespace liushui {

Outline outline_of(const Dataset& dataset, std::size_t memory_limit, std::size_t threads) {
  MemoryBudget budget(memory_limit);
  Monitor monitor;
  Panel panel(dataset, kLatest, {budget, monitor, threads});
  panel.prepare({});
  Outline outline{{panel.calendar().begin(), panel.calendar().end()}};
  for (const Group& group : panel.groups()) {
    for (std::size_t member = 0; member < group.width; ++member) {
      std::vector<std::string>& own = outline.fields.emplace_back();
      for (const auto& [field, members] : group.fields) {
        if (((members >> member) & 1U) != 0) own.push_back(field);
      }
      outline.notes.push_back(panel.notes(static_cast<Lane>(group.first + member)));
    }
  }
  return outline;
}

}  // namespace liushui
