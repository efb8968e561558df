#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "engine/base/memory.h"
#include "engine/base/symbol.h"

namespace liushui {

/// A set of lanes that is quick to change and to walk in order.
class LaneSet {
 public:
  LaneSet(std::size_t lanes, std::pmr::memory_resource& memory)
      : words_((lanes + 63) / 64, &memory) {}

  bool contains(Lane lane) const { return (words_[lane / 64] & bit(lane)) != 0; }
  void insert(Lane lane) { words_[lane / 64] |= bit(lane); }
  void erase(Lane lane) { words_[lane / 64] &= ~bit(lane); }
  void clear() { std::ranges::fill(words_, 0); }
  std::size_t size() const {
    std::size_t count = 0;
    for (const std::uint64_t word : words_) count += static_cast<std::size_t>(std::popcount(word));
    return count;
  }

  /// One bit for each lane, for whole-set operations.
  std::span<std::uint64_t> words() { return words_; }
  std::span<const std::uint64_t> words() const { return words_; }

  /// Visits the lanes in ascending order. `visit` may erase the lane that it is given.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t index = 0; index < words_.size(); ++index) {
      for (std::uint64_t word = words_[index]; word != 0; word &= word - 1) {
        visit(static_cast<Lane>((index * 64) + static_cast<std::size_t>(std::countr_zero(word))));
      }
    }
  }

 private:
  static std::uint64_t bit(Lane lane) { return std::uint64_t{1} << (lane % 64); }

  Buffer<std::uint64_t> words_;
};

}  // namespace liushui
