#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string_view>
#include <thread>
#include <utility>

namespace liushui {

/// Receives an action's progress, many times a second, on the thread that started the action.
/// Throwing stops the action.
using ProgressCallback =
    std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

/// Passes progress to a callback, at a limited rate and from its own thread only.
class Monitor {
 public:
  static constexpr std::chrono::milliseconds kInterval{50};

  explicit Monitor(ProgressCallback callback = {}) : callback_(std::move(callback)) {}

  void report(std::string_view stage, std::size_t done, std::size_t total) {
    if (!callback_ || std::this_thread::get_id() != owner_) return;
    const auto now = std::chrono::steady_clock::now();
    if (now < due_) return;
    due_ = now + kInterval;
    callback_(stage, done, total);
  }

 private:
  ProgressCallback callback_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point due_;
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace liushui
