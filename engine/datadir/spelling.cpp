#include "engine/datadir/spelling.h"

#include <algorithm>
#include <utility>

namespace liushui {
namespace {

/// The length of the longest shared run, plus the same count on either side of that run.
std::size_t shared_characters(std::string_view a, std::string_view b) {
  std::size_t longest = 0;
  std::size_t in_a = 0;
  std::size_t in_b = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::string_view rest = a.substr(i);
      const auto length =
          static_cast<std::size_t>(std::ranges::mismatch(rest, b.substr(j)).in1 - rest.begin());
      if (length <= longest) continue;
      longest = length;
      in_a = i;
      in_b = j;
    }
  }
  if (longest == 0) return 0;
  return longest + shared_characters(a.substr(0, in_a), b.substr(0, in_b)) +
         shared_characters(a.substr(in_a + longest), b.substr(in_b + longest));
}

}  // namespace

const std::string* find_near_miss(std::string_view name, std::span<const std::string> candidates) {
  constexpr double kLeastLikeness = 0.85;
  const std::string* nearest = nullptr;
  std::pair<double, std::string_view> best(kLeastLikeness, "");
  for (const std::string& candidate : candidates) {
    const double likeness = 2.0 * static_cast<double>(shared_characters(candidate, name)) /
                            static_cast<double>(candidate.size() + name.size());
    if (const decltype(best) rank(likeness, candidate); rank > best) {
      best = rank;
      nearest = &candidate;
    }
  }
  return nearest;
}

std::string suggest_near_miss(std::string_view name, std::span<const std::string> candidates) {
  const std::string* nearest = find_near_miss(name, candidates);
  return nearest == nullptr ? "" : " Did you mean '" + *nearest + "'?";
}

}  // namespace liushui
