#pragma once

#include <algorithm>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/memory.h"
#include "engine/base/monitor.h"
#include "engine/base/parallel.h"

namespace liushui {

/// What one action may use.
struct Resources {
  MemoryBudget& budget;
  Monitor& monitor;
  std::size_t threads = 1;

  /// Runs tasks on up to `most` threads, and again on one if together they run out of memory.
  /// A task must therefore be safe to repeat.
  void run(std::size_t count, std::size_t most, std::string_view stage, const Task& task) const {
    const std::size_t used = std::min({threads, most, count});
    try {
      parallel_for(count, used, monitor, stage, task);
    } catch (const MemoryLimitError&) {
      if (used <= 1) throw;
      parallel_for(count, 1, monitor, stage, task);
    }
  }
};

}  // namespace liushui
