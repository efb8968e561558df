#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

namespace liushui {

inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kKilobyte = 1024;
inline constexpr std::size_t kMegabyte = 1024 * kKilobyte;
inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max() / 2;

/// Counts an action's memory, and throws MemoryLimitError instead of passing the limit.
/// Thread-safe. It must outlive everything allocated from it.
class MemoryBudget final : public std::pmr::memory_resource {
 public:
  explicit MemoryBudget(std::size_t limit = kUnlimited) : limit_(limit) {}

  std::size_t limit() const { return limit_; }
  std::size_t used() const { return used_.load(); }
  std::size_t available() const { return limit_ - used(); }
  std::size_t peak() const { return peak_.load(); }

  void charge(std::size_t bytes);
  void refund(std::size_t bytes) noexcept { used_ -= bytes; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

/// A vector that is counted by the budget passed to its constructor. A copy is not counted.
template <class T>
using Buffer = std::pmr::vector<T>;

/// A counted array that starts uninitialised, for large blocks that are written before they are
/// read.
template <class T>
class Scratch {
 public:
  Scratch(std::size_t size, MemoryBudget& budget)
      : items_(static_cast<T*>(budget.allocate(size * sizeof(T), alignof(T))),
               Release{&budget, size}) {}

  T* data() const { return items_.get(); }
  std::span<T> span() const { return {data(), items_.get_deleter().size}; }

 private:
  struct Release {
    MemoryBudget* budget;
    std::size_t size;
    void operator()(T* items) const { budget->deallocate(items, size * sizeof(T), alignof(T)); }
  };
  std::unique_ptr<T, Release> items_;
};

/// Counts memory that cannot be allocated from the budget itself.
class Reservation {
 public:
  explicit Reservation(MemoryBudget& budget, std::size_t bytes = 0) : budget_(budget) {
    resize(bytes);
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { budget_.refund(bytes_); }

  void resize(std::size_t bytes);
  std::size_t size() const { return bytes_; }

 private:
  MemoryBudget& budget_;
  std::size_t bytes_ = 0;
};

/// A size as text, rounded up, and spelt as `memory_limit` takes it.
std::string format_bytes(std::size_t bytes);

}  // namespace liushui
