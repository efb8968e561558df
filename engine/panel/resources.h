#pragma once

#include <functional>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/memory.h"
#include "engine/base/monitor.h"
#include "engine/base/parallel.h"

namespace liushui {

/// `is_alone` says that no other task is using memory, so that a failure is final.
using RepeatableTask =
    std::function<void(std::size_t index, bool is_alone, const CancelPoint& cancel_point)>;

/// The memory, the progress monitor and the threads that one action may use.
struct Resources {
  MemoryBudget& budget;
  Monitor& monitor;
  std::size_t threads = 1;

  /// Runs tasks 0 to count-1 on up to `most` threads. Those that throw a `MemoryLimitError` beside
  /// other tasks are then run again one at a time, so a task must be safe to repeat.
  void run(std::size_t count, std::size_t most, std::string_view stage,
           const RepeatableTask& task) const;
};

}  // namespace liushui
