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
  if (code.starts_with("93")) return "CSI";
  if (code.starts_with("98")) return "SZ";
  for (const char* prefix : {"5", "6", "9", "11"}) {
    if (code.starts_with(prefix)) return "SH";
  }
  return "SZ";
}

std::string_view exchange_by_name(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 13> kNames{{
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
      {"csi", "CSI"},
  }};
  for (const auto& [spelling, exchange] : kNames) {
    if (name == spelling) return exchange;
  }
  return {};
}

/// Whether the code has the form of a CSI index, such as 932000, H00300 or 932000CNY010.
bool is_csi_code(std::string_view code) {
  const auto is_allowed = [](char c) { return is_digit(c) || (c >= 'A' && c <= 'Z'); };
  return code.size() >= kCodeLength && std::ranges::all_of(code, is_allowed) &&
         std::ranges::all_of(code.substr(1, kCodeLength - 1), is_digit);
}

/// The canonical symbol of a CSI index that `text`, in lower case, names by its suffix or by its H.
/// It is empty for any other text.
std::string csi_symbol(std::string text) {
  const std::size_t dot = std::min(text.find('.'), text.size());
  const std::string_view exchange =
      dot == text.size() ? "SH" : exchange_by_name(std::string_view(text).substr(dot + 1));
  if (exchange != "CSI" && !(exchange == "SH" && dot == kCodeLength && text.front() == 'h')) {
    return {};
  }
  text.resize(dot);
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return is_csi_code(text) ? text + ".CSI" : std::string();
}

}  // namespace

std::string canonical_symbol(std::string_view spelling) {
  const std::string text = lower_case(trim(spelling));
  if (std::string index = csi_symbol(text); !index.empty()) return index;
  const auto first = std::ranges::find_if(text, is_digit);
  const auto last = std::find_if_not(first, text.end(), is_digit);
  const std::string code(first, last);
  std::string name = std::string(text.begin(), first) + std::string(last, text.end());
  std::erase_if(name, [](char c) { return c == '.' || c == '#' || c == '_'; });
  if (code.size() != kCodeLength) return std::string(spelling);
  // Shanghai has no such codes, but programs that go by the first digit file them there.
  const bool is_misfiled =
      (code.starts_with("93") || code.starts_with("98")) && exchange_by_name(name) == "SH";
  const std::string_view exchange =
      name.empty() || is_misfiled ? exchange_by_code(code) : exchange_by_name(name);
  return exchange.empty() ? std::string(spelling) : code + "." + std::string(exchange);
}

std::string_view exchange_of(std::string_view canonical) {
  if (canonical.ends_with(".CSI") && is_csi_code(canonical.substr(0, canonical.size() - 4))) {
    return "CSI";
  }
  if (canonical.size() != kCodeLength + 3 || canonical[kCodeLength] != '.') return {};
  if (!std::ranges::all_of(canonical.substr(0, kCodeLength), is_digit)) return {};
  const std::string_view suffix = canonical.substr(kCodeLength + 1);
  return suffix == "SH" || suffix == "SZ" || suffix == "BJ" ? suffix : std::string_view();
}

}  // namespace liushui
