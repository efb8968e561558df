#include "engine/kernels/rank.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "engine/base/nan.h"

namespace liushui {
namespace {

/// Sorts by radix on the leading bits of each value, then by comparison where those are equal.
class Rank final : public Operator {
 public:
  explicit Rank(const OperatorSetup& setup)
      : lanes_(setup.lanes), items_(lanes_, &setup.budget), spare_(lanes_, &setup.budget) {}

  void compute(const Row& /*row*/, Inputs inputs, double* out) override {
    const double* values = inputs[0];
    std::size_t count = 0;
    for (Lane lane = 0; lane < lanes_; ++lane) {
      items_[count] = {leading_bits(values[lane]), lane};
      count += std::isnan(values[lane]) ? 0 : 1;
      out[lane] = kNaN;
    }
    const std::span<Item> sorted = sort_by_key(count);
    for (std::size_t first = 0, last = 0; first < count; first = last) {
      last = first + 1;
      while (last < count && sorted[last].key == sorted[first].key) ++last;
      if (last - first == 1) {
        out[sorted[first].lane] = static_cast<double>(last) / static_cast<double>(count);
      } else {
        rank_close_values(sorted.subspan(first, last - first), first, count, values, out);
      }
    }
  }

 private:
  struct Item {
    std::uint32_t key;
    Lane lane;
  };
  static constexpr unsigned kDigitBits = 11;
  static constexpr std::uint32_t kDigitMask = (1U << kDigitBits) - 1;
  static constexpr std::size_t kLeastForRadix = 128;

  /// Ordered as the values are.
  static std::uint32_t leading_bits(double value) {
    const auto bits = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value + 0.0) >> 32U);
    return bits ^ ((0U - (bits >> 31U)) | 0x8000'0000U);
  }

  std::span<Item> sort_by_key(std::size_t count) {
    std::span<Item> from(items_.data(), count);
    if (count < kLeastForRadix) {
      std::ranges::sort(from, {}, &Item::key);
      return from;
    }
    std::span<Item> to(spare_.data(), count);
    std::array<std::array<std::uint32_t, kDigitMask + 1>, 3> places{};
    for (const Item& item : from) {
      for (unsigned digit = 0; digit < 3; ++digit)
        ++places[digit][(item.key >> (digit * kDigitBits)) & kDigitMask];
    }
    for (unsigned digit = 0; digit < 3; ++digit) {
      auto& next = places[digit];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
      for (const Item& item : from)
        to[next[(item.key >> (digit * kDigitBits)) & kDigitMask]++] = item;
      std::swap(from, to);
    }
    return from;
  }

  static void rank_close_values(std::span<Item> run, std::size_t below, std::size_t count,
                                const double* values, double* out) {
    std::ranges::sort(run, {}, [values](const Item& item) { return values[item.lane]; });
    for (std::size_t first = 0, last = 0; first < run.size(); first = last) {
      last = first + 1;
      while (last < run.size() && values[run[last].lane] == values[run[first].lane]) ++last;
      const double average = static_cast<double>((2 * below) + first + 1 + last) / 2;
      for (const Item& tied : run.subspan(first, last - first)) {
        out[tied.lane] = average / static_cast<double>(count);
      }
    }
  }

  std::size_t lanes_;
  Buffer<Item> items_;
  Buffer<Item> spare_;
};

}  // namespace

std::unique_ptr<Operator> make_rank(const OperatorSetup& setup) {
  return std::make_unique<Rank>(setup);
}

}  // namespace liushui
