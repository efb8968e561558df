#include "engine/market/bare_codes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/text.h"

namespace liushui {

bool may_be_index_or_stock(std::string_view spelling) {
  using Range = std::pair<std::string_view, std::string_view>;
  constexpr auto kIndexCodes = std::to_array<Range>({{"000001", "000199"},
                                                     {"000300", "000300"},
                                                     {"000510", "000510"},
                                                     {"000680", "000699"},
                                                     {"000800", "000999"}});
  const std::string_view code = trim(spelling);
  return code.size() == kIndexCodes[0].first.size() && std::ranges::all_of(code, is_digit) &&
         std::ranges::any_of(kIndexCodes, [&](const Range& range) {
           return range.first <= code && code <= range.second;
         });
}

}  // namespace liushui
