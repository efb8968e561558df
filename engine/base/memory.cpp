#include "engine/base/memory.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include "engine/base/error.h"

namespace liushui {
namespace {

// Blocks that vector kernels may walk start on a cache line.
std::size_t alignment_for(std::size_t bytes, std::size_t asked) {
  return std::max(asked, bytes >= 4 * kCacheLine ? kCacheLine : alignof(void*));
}

}  // namespace

void MemoryBudget::charge(std::size_t bytes) {
  std::size_t before = used_.load();
  do {
    if (bytes > limit_ - before) {
      throw MemoryLimitError(
          concat("memory_limit=", format_bytes(limit_), " is too small: at least ",
                 format_bytes(before + bytes), " is needed here. Raise it."),
          before + bytes);
    }
  } while (!used_.compare_exchange_weak(before, before + bytes));
  std::size_t peak = peak_.load();
  while (peak < before + bytes && !peak_.compare_exchange_weak(peak, before + bytes)) {
  }
}

// Blocks are aligned by hand: the C library's aligned allocation fragments the heap to many times
// its size.
void* MemoryBudget::do_allocate(std::size_t bytes, std::size_t alignment) {
  charge(bytes);
  alignment = alignment_for(bytes, alignment);
  auto* block = static_cast<std::byte*>(std::malloc(bytes + alignment));
  if (block == nullptr) {
    refund(bytes);
    throw std::bad_alloc();
  }
  std::byte* aligned = block + alignment - (reinterpret_cast<std::uintptr_t>(block) % alignment);
  std::memcpy(aligned - sizeof block, static_cast<const void*>(&block), sizeof block);
  return aligned;
}

void MemoryBudget::do_deallocate(void* memory, std::size_t bytes, std::size_t /*alignment*/) {
  void* block = nullptr;
  std::memcpy(static_cast<void*>(&block), static_cast<std::byte*>(memory) - sizeof block,
              sizeof block);
  std::free(block);
  refund(bytes);
}

void Reservation::resize(std::size_t bytes) {
  if (bytes > bytes_) {
    budget_.charge(bytes - bytes_);
  } else {
    budget_.refund(bytes_ - bytes);
  }
  bytes_ = bytes;
}

std::string format_bytes(std::size_t bytes) {
  if (bytes < kMegabyte) return concat((bytes + kKilobyte - 1) / kKilobyte, "KB");
  const std::size_t whole = bytes / kMegabyte;
  const std::size_t tenths = ((bytes % kMegabyte * 10) + kMegabyte - 1) / kMegabyte;
  if (tenths % 10 == 0) return concat(whole + (tenths / 10), "MB");
  return concat(whole, '.', tenths, "MB");
}

}  // namespace liushui
