#pragma once

#include <span>
#include <vector>

#include "engine/base/spool.h"
#include "engine/plan/catalog.h"
#include "engine/plan/optimizer.h"
#include "engine/stream/evaluator.h"

namespace liushui {

/// Computes persisted indicators into tiles: at first, after a source has changed, and when a tile
/// is lost.
class Materializer {
 public:
  Materializer(const Catalog& catalog, const Indicators& indicators, const Runtime& runtime);

  /// A column for each indicator whose values can be kept, and are worth keeping.
  const std::vector<Column>& columns() const { return columns_; }
  /// The indicators that read something which no lineage covers.
  const std::vector<std::string>& left_out() const { return left_out_; }

  /// The memory that must be free to make any one of these columns.
  std::size_t bytes(std::span<const Column> columns) const;
  /// Writes the columns' tiles for these groups, which are positions among the panel's.
  void make(std::span<const Column> columns, std::span<const std::size_t> groups) const;

 private:
  Plan plan_for(std::span<const Column> columns) const;
  std::size_t bytes(const Plan& plan) const;
  void compute(const Plan& plan, const Panel& part, Spool& rows) const;
  void write(const Panel& part, std::span<const Group> groups, std::span<const Column> columns,
             std::size_t position, const Spool& rows) const;

  const Panel& panel_;
  Runtime runtime_;
  Plan definitions_;
  std::vector<Column> columns_;
  std::vector<std::string> left_out_;
};

}  // namespace liushui
