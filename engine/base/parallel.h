#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "engine/base/monitor.h"

namespace liushui {

/// A task calls this between steps. It reports progress, and throws if the task is to stop.
using CancelPoint = std::function<void()>;
using Task = std::function<void(std::size_t index, const CancelPoint& cancel_point)>;

std::size_t hardware_threads();

/// Runs tasks 0 to count-1 on up to `threads` threads, the caller's included. If several fail,
/// the lowest one's exception is thrown, so the error does not depend on timing.
void parallel_for(std::size_t count, std::size_t threads, Monitor& monitor, std::string_view stage,
                  const Task& task);

}  // namespace liushui
