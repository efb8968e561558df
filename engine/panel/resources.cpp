#include "engine/panel/resources.h"

#include <algorithm>
#include <mutex>
#include <vector>

namespace liushui {

void Resources::run(std::size_t count, std::size_t most, std::string_view stage,
                    const RepeatableTask& task) const {
  const std::size_t used = std::min({threads, most, count});
  const bool is_alone = used <= 1;
  std::mutex mutex;
  std::vector<std::size_t> retry_alone;
  parallel_for(count, used, monitor, stage,
               [&](std::size_t index, const CancelPoint& cancel_point) {
                 try {
                   task(index, is_alone, cancel_point);
                 } catch (const MemoryLimitError&) {
                   if (is_alone) throw;
                   const std::scoped_lock lock(mutex);
                   retry_alone.push_back(index);
                 }
               });
  std::ranges::sort(retry_alone);
  parallel_for(retry_alone.size(), 1, monitor, stage,
               [&](std::size_t place, const CancelPoint& cancel_point) {
                 task(retry_alone[place], true, cancel_point);
               });
}

}  // namespace liushui
