#include "engine/base/symbol.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/text.h"

namespace liushui {
namespace {

constexpr std::size_t kCodeLength = 6;

std::string_view exchange_by_code(std::string_view code) {
  for (const char* prefix : {"920", "899", "43", "83", "87", "88"}) {
    if (code.starts_with(prefix)) return "BJ";
  }
  for (const char* prefix : {"5", "6", "9", "11"}) {
    if (code.starts_with(prefix)) return "SH";
  }
  return "SZ";
}

std::string_view exchange_by_name(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kNames{{
      {"sh", "SH"},
      {"ss", "SH"},
      {"xshg", "SH"},
      {"sse", "SH"},
      {"shse", "SH"},
      {"sz", "SZ"},
      {"xshe", "SZ"},
      {"szse", "SZ"},
      {"bj", "BJ"},
      {"bse", "BJ"},
      {"bjse", "BJ"},
      {"xbei", "BJ"},
  }};
  for (const auto& [spelling, exchange] : kNames) {
    if (name == spelling) return exchange;
  }
  return {};
}

}  // namespace

std::string canonical_symbol(std::string_view spelling) {
  const std::string text = lower_case(trim(spelling));
  const auto first = std::ranges::find_if(text, is_digit);
  const auto last = std::find_if_not(first, text.end(), is_digit);
  const std::string code(first, last);
  std::string name = std::string(text.begin(), first) + std::string(last, text.end());
  std::erase_if(name, [](char c) { return c == '.' || c == '#' || c == '_'; });
  if (code.size() != kCodeLength) return std::string(spelling);
  const std::string_view exchange = name.empty() ? exchange_by_code(code) : exchange_by_name(name);
  return exchange.empty() ? std::string(spelling) : code + "." + std::string(exchange);
}

std::string_view exchange_of(std::string_view canonical) {
  if (canonical.size() != kCodeLength + 3 || canonical[kCodeLength] != '.') return {};
  if (!std::ranges::all_of(canonical.substr(0, kCodeLength), is_digit)) return {};
  const std::string_view suffix = canonical.substr(kCodeLength + 1);
  return suffix == "SH" || suffix == "SZ" || suffix == "BJ" ? suffix : std::string_view();
}

}  // namespace liushui
