#pragma once

// Finds a fund's kind, which its limit and settlement depend on.

#include <optional>
#include <string_view>
#include <vector>

#include "engine/market/rule_table.h"

namespace liushui {

/// The rows of the `funds` table. They are many, so they are kept as numbers, which copy quickly.
class FundCodes {
 public:
  void add(const Scope& scope, FundKind kind);
  /// The kind in the last row that covers the fund, if any does.
  std::optional<FundKind> find(const Security& fund) const;

 private:
  struct Row {
    int first = 0;
    int last = 0;
    bool in_shanghai = false;
    bool in_shenzhen = false;
    FundKind kind{};
  };
  std::vector<Row> rows_;
};

/// The kind that a word in the fund's short name shows, if one does.
std::optional<FundKind> fund_kind_by_name(const Security& fund, std::string_view name);

}  // namespace liushui
