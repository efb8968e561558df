#include "engine/market/funds.h"

#include <algorithm>
#include <initializer_list>
#include <ranges>

namespace liushui {
namespace {

/// The code that starts with `prefix`, and has `filler` for its other digits.
int code_number(std::string_view prefix, char filler) {
  int number = 0;
  for (std::size_t i = 0; i < 6; ++i) {
    number = (number * 10) + ((i < prefix.size() ? prefix[i] : filler) - '0');
  }
  return number;
}

bool is_etf(const Security& fund) {
  return fund.code.starts_with("159") || (fund.exchange == "SH" && !fund.code.starts_with("50"));
}

}  // namespace

void FundCodes::add(const Scope& scope, FundKind kind) {
  const auto is_on = [&](std::string_view exchange) {
    return scope.exchange.empty() || scope.exchange == exchange;
  };
  rows_.push_back({code_number(scope.code_prefix, '0'), code_number(scope.code_prefix, '9'),
                   is_on("SH"), is_on("SZ"), kind});
}

std::optional<FundKind> FundCodes::find(const Security& fund) const {
  const int code = code_number(fund.code, '0');
  const bool is_shanghai = fund.exchange == "SH";
  const auto found = std::ranges::find_if(std::views::reverse(rows_), [&](const Row& row) {
    return row.first <= code && code <= row.last &&
           (is_shanghai ? row.in_shanghai : row.in_shenzhen);
  });
  return found == rows_.rend() ? std::nullopt : std::optional(found->kind);
}

// The order matters: 科创债 is a bond, and 恒生A股 and 黄金股 are mainland stocks.
std::optional<FundKind> fund_kind_by_name(const Security& fund, std::string_view name) {
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return name.find(word) != std::string_view::npos; });
  };
  if (is_etf(fund) && has({"债"})) return FundKind::kBond;
  if (is_etf(fund) && has({"货币"})) return FundKind::kMoney;
  if (has({"沪港深", "沪深港", "A股", "AH", "黄金股", "黄金产业"})) return FundKind::kOrdinary;
  if (has({"港股", "香港", "恒生", "恒指", "H股",      "中概",    "QDII",   "海外", "全球", "亚太",
           "美国", "美股", "美元", "纳指", "纳斯达克", "标普500", "道琼斯", "日本", "日经", "德国",
           "法国", "英国", "欧洲", "印度", "越南",     "东南亚",  "沙特",   "巴西"})) {
    return FundKind::kCrossBorder;
  }
  if (has({"创业板", "科创板", "科创创业", "双创"})) return FundKind::kStarChiNext;
  if (is_etf(fund) && has({"黄金", "上海金"})) return FundKind::kGold;
  if (is_etf(fund) && has({"期货"})) return FundKind::kCommodity;
  if (has({"债"})) return FundKind::kOrdinary;
  return std::nullopt;
}

}  // namespace liushui
