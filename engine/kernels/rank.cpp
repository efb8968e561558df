#include "engine/kernels/rank.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/nan.h"
#include "engine/kernels/groups.h"

namespace liushui {
namespace {

/// Distributes the values into ordered buckets, of which most get one or none. Then each value need
/// only be compared with its neighbours, and only a crowded bucket is sorted.
class Rank final : public Operator {
 public:
  explicit Rank(const OperatorSetup& setup)
      : kernels_(setup.kernels),
        lanes_(setup.lanes),
        groups_(setup),
        workspace_(setup.workspace ? setup.workspace : std::make_shared<Workspace>(setup.budget)) {
    // The workspace holds two sets of items, a bucket for each, the buckets' places, and the list
    // of crowded ones.
    workspace_->require((2 * lanes_) + (lanes_ < kLeastForBuckets ? 0 : 2 * kRankReach),
                        ((3 + kBucketsPerValue) * lanes_) + (2 * lanes_ / (kRankReach + 2)));
  }

  void compute(const Row& /*row*/, Inputs inputs, double* out) override {
    std::fill_n(out, lanes_, kNaN);
    groups_.arrange(inputs);
    groups_.for_each([&](std::span<const Lane> lanes) { rank_group(lanes, inputs[0], out); });
  }

 private:
  static constexpr std::size_t kLeastForBuckets = 12;
  static constexpr std::size_t kBucketsPerValue = 2;

  struct Items {
    double* values;
    Lane* lanes;
  };

  void rank_group(std::span<const Lane> lanes, const double* values, double* out) {
    const Items given{workspace_->numbers.data(), workspace_->places.data()};
    std::size_t count = 0;
    for (const Lane lane : lanes) {
      const double value = values[lane];
      given.values[count] = value;
      given.lanes[count] = lane;
      count += std::isnan(value) ? 0 : 1;
    }
    if (count < kLeastForBuckets)
      return rank_by_sorting({given.lanes, count}, 0, count, values, out);
    const Items bucketed{given.values + lanes_ + kRankReach, given.lanes + lanes_};
    const std::span<const std::uint32_t> crowded = distribute(given, bucketed, count);
    double* ranks = given.values;
    kernels_.rank_nearly_sorted(bucketed.values, ranks, count);
    for (std::size_t i = 0; i < count; ++i) out[bucketed.lanes[i]] = ranks[i];
    for (std::size_t i = 0; i < crowded.size(); i += 2) {
      rank_by_sorting({bucketed.lanes + crowded[i], bucketed.lanes + crowded[i + 1]}, crowded[i],
                      count, values, out);
    }
  }

  /// Fits the buckets to a sample of the values. A poor fit costs only time.
  static BucketCurve fit_curve(const double* values, std::size_t count) {
    constexpr std::size_t kSample = 15;
    constexpr double kLargest = 1e300;
    std::array<double, kSample> sample{};
    for (std::size_t i = 0; i < kSample; ++i) {
      // An insertion sort without branches.
      double value = std::clamp(values[i * count / kSample], -kLargest, kLargest);
      for (std::size_t j = 0; j < i; ++j) {
        const double known = sample[j];
        sample[j] = std::min(known, value);
        value = std::max(value, known);
      }
      sample[i] = value;
    }
    const double width = sample[11] > sample[3] ? sample[11] - sample[3] : sample[14] - sample[0];
    return {sample[7], width > 0 ? width : 1, static_cast<std::uint32_t>(kBucketsPerValue * count)};
  }

  /// Distributes the items into buckets, and returns where each crowded bucket starts and ends.
  std::span<const std::uint32_t> distribute(Items given, Items bucketed, std::size_t count) const {
    const BucketCurve curve = fit_curve(given.values, count);
    std::uint32_t* buckets = bucketed.lanes + lanes_;
    const std::span<std::uint32_t> places(buckets + lanes_, curve.buckets);
    kernels_.choose_buckets(given.values, curve, buckets, count);
    std::ranges::fill(places, 0);
    for (std::size_t i = 0; i < count; ++i) ++places[buckets[i]];
    std::uint32_t* const crowded = places.data() + places.size();
    std::uint32_t* next = crowded;
    std::uint32_t start = 0;
    for (std::uint32_t& place : places) {
      const std::uint32_t size = std::exchange(place, start);
      if (size > kRankReach + 1) [[unlikely]] {
        *next++ = start;
        *next++ = start + size;
      }
      start += size;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t place = places[buckets[i]]++;
      bucketed.values[place] = given.values[i];
      bucketed.lanes[place] = given.lanes[i];
    }
    std::fill_n(bucketed.values - kRankReach, kRankReach, kNaN);
    std::fill_n(bucketed.values + count, kRankReach, kNaN);
    return {crowded, next};
  }

  static void rank_by_sorting(std::span<Lane> run, std::size_t below, std::size_t count,
                              const double* values, double* out) {
    const auto value_of = [values](Lane lane) { return values[lane]; };
    if (!std::ranges::is_sorted(run, {}, value_of)) std::ranges::sort(run, {}, value_of);
    for (std::size_t first = 0, last = 0; first < run.size(); first = last) {
      last = first + 1;
      while (last < run.size() && value_of(run[last]) == value_of(run[first])) ++last;
      const double average = static_cast<double>((2 * below) + first + 1 + last) / 2;
      const double rank = average / static_cast<double>(count);
      for (const Lane tied : run.subspan(first, last - first)) out[tied] = rank;
    }
  }

  const LaneKernels& kernels_;
  std::size_t lanes_;
  Groups groups_;
  std::shared_ptr<Workspace> workspace_;
};

}  // namespace

std::unique_ptr<Operator> make_rank(const OperatorSetup& setup) {
  return std::make_unique<Rank>(setup);
}

}  // namespace liushui
