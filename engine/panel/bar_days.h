#pragma once

#include <cstdint>
#include <span>

#include "engine/base/time.h"
#include "engine/panel/cache.h"

namespace liushui {

/// The days on which each of a group's daily files has a row. The survey notes them, which spares
/// the shuffle from decoding the dates again.
class BarDays {
 public:
  explicit BarDays(MemoryBudget& budget) : members_by_day_(&budget) {}
  explicit BarDays(Blob& blob);
  void put(Blob& blob) const;

  /// Records a member's days. `times` are all the rows of that member's file: midnights, ascending.
  void add(std::size_t member, std::span<const Time> times);
  /// The times that were added for a member, or none if it was not added.
  Buffer<Time> times_of(std::size_t member) const;
  std::size_t days() const { return members_by_day_.size(); }

 private:
  /// A bit for each member, for every day from `first_` on.
  Buffer<std::uint64_t> members_by_day_;
  Day first_ = 0;
};

}  // namespace liushui
