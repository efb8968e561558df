#pragma once

#include <arrow/memory_pool.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <string>

#include "engine/base/error.h"
#include "engine/base/memory.h"

namespace liushui {

/// Lets Arrow allocate from a budget. Only one thread may use it.
class BudgetPool final : public arrow::MemoryPool {
 public:
  explicit BudgetPool(MemoryBudget& budget) : budget_(budget) {}

  /// Arrow turns a refusal into its own error; this recovers ours.
  void rethrow_refusal() const {
    if (refusal_) std::rethrow_exception(refusal_);
  }

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    try {
      *out = static_cast<uint8_t*>(
          budget_.allocate(static_cast<std::size_t>(size), static_cast<std::size_t>(alignment)));
    } catch (const std::exception& error) {
      refusal_ = std::current_exception();
      return arrow::Status::OutOfMemory(error.what());
    }
    held_ += size;
    total_ += size;
    ++count_;
    return arrow::Status::OK();
  }

  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** ptr) override {
    uint8_t* moved = nullptr;
    arrow::Status status = Allocate(new_size, alignment, &moved);
    if (!status.ok()) return status;
    std::memcpy(moved, *ptr, static_cast<std::size_t>(std::min(old_size, new_size)));
    Free(*ptr, old_size, alignment);
    *ptr = moved;
    return status;
  }

  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override {
    budget_.deallocate(buffer, static_cast<std::size_t>(size), static_cast<std::size_t>(alignment));
    held_ -= size;
  }

  int64_t bytes_allocated() const override { return held_; }
  int64_t total_bytes_allocated() const override { return total_; }
  int64_t num_allocations() const override { return count_; }
  std::string backend_name() const override { return "liushui"; }

 private:
  MemoryBudget& budget_;
  std::exception_ptr refusal_;
  int64_t held_ = 0;
  int64_t total_ = 0;
  int64_t count_ = 0;
};

}  // namespace liushui
