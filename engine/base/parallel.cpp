#include "engine/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <mutex>
#include <vector>

namespace liushui {
namespace {

struct Cancelled : std::exception {};

class TaskQueue {
 public:
  TaskQueue(std::size_t count, Monitor& monitor, std::string_view stage, const Task& task)
      : count_(count), stop_at_(count), monitor_(monitor), stage_(stage), task_(task) {}

  void work() {
    for (std::size_t index = next_++; index < stop_at_; index = next_++) {
      const CancelPoint cancel_point = [this, index] {
        report();
        if (index >= stop_at_) throw Cancelled();
      };
      try {
        cancel_point();
        task_(index, cancel_point);
        ++done_;
      } catch (const Cancelled&) {
        return;
      } catch (...) {
        record_failure(index);
      }
    }
  }

  void report() {
    if (interrupted_) return;
    try {
      monitor_.report(stage_, done_, count_);
    } catch (...) {
      interrupted_ = true;
      record_failure(0);
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void record_failure(std::size_t index) {
    const std::scoped_lock lock(mutex_);
    if (index >= stop_at_) return;
    stop_at_ = index;
    failure_ = std::current_exception();
  }

  std::size_t count_;
  std::atomic<std::size_t> stop_at_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> done_ = 0;
  std::atomic<bool> interrupted_ = false;
  std::mutex mutex_;
  std::exception_ptr failure_;
  Monitor& monitor_;
  std::string_view stage_;
  const Task& task_;
};

}  // namespace

std::size_t hardware_threads() { return std::max(1U, std::thread::hardware_concurrency()); }

void parallel_for(std::size_t count, std::size_t threads, Monitor& monitor, std::string_view stage,
                  const Task& task) {
  TaskQueue queue(count, monitor, stage, task);
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < std::min(threads, count); ++i) {
    helpers.push_back(std::async(std::launch::async, [&queue] { queue.work(); }));
  }
  queue.work();
  for (const std::future<void>& helper : helpers) {
    while (helper.wait_for(Monitor::kInterval) != std::future_status::ready) queue.report();
  }
  queue.rethrow();
}

}  // namespace liushui
