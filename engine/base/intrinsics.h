#pragma once

// 128-bit arithmetic and prefetching: the only place that knows the compiler's spelling.

#include <cstdint>
#include <limits>

#ifdef _MSC_VER
#include <__msvc_int128.hpp>
#endif

namespace liushui {

#ifdef _MSC_VER
using Int128 = std::_Signed128;
inline void prefetch(const void* /*address*/) {}
#else
__extension__ using Int128 = __int128;
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // or the compiler finds that its callers have no effect, and drops them
}
#endif

/// Prefetches an object that lies in at most two cache lines.
template <class Object>
void prefetch_whole(const Object* object) {
  prefetch(object);
  prefetch(reinterpret_cast<const char*>(object) + sizeof(Object) - 1);
}

[[noreturn]] void throw_overflow();

inline std::int64_t narrow(Int128 value) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  if (value > kMost || value < -kMost) throw_overflow();
  return static_cast<std::int64_t>(value);
}

/// `value / divisor`, halves rounded away from zero. The divisor is positive.
inline std::int64_t divide_rounded(Int128 value, std::int64_t divisor) {
  const Int128 biased = value < 0 ? value - (divisor / 2) : value + (divisor / 2);
  const auto low = static_cast<std::int64_t>(biased);
  return low == biased ? low / divisor : narrow(biased / divisor);
}

inline std::int64_t scale_rounded(std::int64_t value, std::int64_t times, std::int64_t over) {
  return divide_rounded(Int128{value} * times, over);
}

/// `value` × `times` / `over`, rounded toward zero.
inline std::int64_t scale_down(std::int64_t value, std::int64_t times, std::int64_t over) {
  const Int128 product = Int128{value} * times;
  const auto low = static_cast<std::int64_t>(product);
  return low == product ? low / over : narrow(product / over);
}

}  // namespace liushui
