#include "engine/kernels/rank.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "engine/base/nan.h"
#include "engine/kernels/groups.h"

namespace liushui {
namespace {

/// Sorts by radix on the leading bits of each value, then by comparison where those are equal.
class Rank final : public Operator {
 public:
  explicit Rank(const OperatorSetup& setup)
      : groups_(setup),
        bits_(setup.lanes, &setup.budget),
        items_(setup.lanes, &setup.budget),
        spare_(setup.lanes, &setup.budget) {}

  void compute(const Row& /*row*/, Inputs inputs, double* out) override {
    std::fill_n(out, items_.size(), kNaN);
    groups_.arrange(inputs);
    groups_.for_each([&](std::span<const Lane> lanes) { rank_group(lanes, inputs[0], out); });
  }

 private:
  struct Item {
    std::uint32_t key;
    Lane lane;
  };
  static constexpr std::size_t kLeastForRadix = 48;
  static constexpr std::size_t kLeastForWideDigits = 1500;

  /// Ordered as the values are.
  static std::uint64_t ordered_bits(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
    return bits ^ ((0U - (bits >> 63U)) | (std::uint64_t{1} << 63U));
  }

  /// Makes an item for each value. Its key is the first `key_bits` in which the values differ.
  std::size_t make_items(std::span<const Lane> lanes, const double* values, unsigned key_bits) {
    Item* items = items_.data();
    std::uint64_t* bits = bits_.data();
    std::size_t count = 0;
    for (const Lane lane : lanes) {
      items[count].lane = lane;
      bits[count] = ordered_bits(values[lane]);
      count += std::isnan(values[lane]) ? 0 : 1;
    }
    std::uint64_t least = ~std::uint64_t{0};
    std::uint64_t most = 0;
    for (std::size_t i = 0; i < count; ++i) {
      least = std::min(least, bits[i]);
      most = std::max(most, bits[i]);
    }
    const auto width = static_cast<unsigned>(64 - std::countl_zero(most - least));
    const unsigned dropped = width - std::min(width, key_bits);
    for (std::size_t i = 0; i < count; ++i) {
      items[i].key = static_cast<std::uint32_t>((bits[i] - least) >> dropped);
    }
    return count;
  }

  void rank_group(std::span<const Lane> lanes, const double* values, double* out) {
    const bool is_wide = lanes.size() >= kLeastForWideDigits;
    const std::size_t count = make_items(lanes, values, is_wide ? 32 : 24);
    const std::span<Item> sorted = is_wide ? sort_by_key<11>(count) : sort_by_key<8>(count);
    const auto size = static_cast<double>(count);
    for (std::size_t first = 0, last = 0; first < count; first = last) {
      last = first + 1;
      while (last < count && sorted[last].key == sorted[first].key) ++last;
      if (last - first == 1) {
        out[sorted[first].lane] = static_cast<std::uint32_t>(last) / size;
      } else {
        rank_close_values(sorted.subspan(first, last - first), first, count, values, out);
      }
    }
  }

  template <unsigned DigitBits>
  std::span<Item> sort_by_key(std::size_t count) {
    constexpr std::uint32_t kMask = (1U << DigitBits) - 1;
    std::span<Item> from(items_.data(), count);
    if (count < kLeastForRadix) {
      std::ranges::sort(from, {}, &Item::key);
      return from;
    }
    std::span<Item> to(spare_.data(), count);
    std::array<std::array<std::uint32_t, kMask + 1>, 3> places{};
    for (const Item& item : from) {
      for (unsigned digit = 0; digit < 3; ++digit) {
        ++places[digit][(item.key >> (digit * DigitBits)) & kMask];
      }
    }
    for (unsigned digit = 0; digit < 3; ++digit) {
      auto& next = places[digit];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
      for (const Item item : from) to[next[(item.key >> (digit * DigitBits)) & kMask]++] = item;
      std::swap(from, to);
    }
    return from;
  }

  static void rank_close_values(std::span<Item> run, std::size_t below, std::size_t count,
                                const double* values, double* out) {
    const auto value_of = [values](const Item& item) { return values[item.lane]; };
    if (!std::ranges::is_sorted(run, {}, value_of)) std::ranges::sort(run, {}, value_of);
    for (std::size_t first = 0, last = 0; first < run.size(); first = last) {
      last = first + 1;
      while (last < run.size() && value_of(run[last]) == value_of(run[first])) ++last;
      const double average = static_cast<double>((2 * below) + first + 1 + last) / 2;
      const double rank = average / static_cast<double>(count);
      for (const Item& tied : run.subspan(first, last - first)) out[tied.lane] = rank;
    }
  }

  Groups groups_;
  Buffer<std::uint64_t> bits_;
  Buffer<Item> items_;
  Buffer<Item> spare_;
};

}  // namespace

std::unique_ptr<Operator> make_rank(const OperatorSetup& setup) {
  return std::make_unique<Rank>(setup);
}

}  // namespace liushui
