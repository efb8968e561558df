#pragma once

// Operators across the symbols of one bar, within groups.

#include <memory>
#include <span>

#include "engine/kernels/operator.h"

namespace liushui {

/// One figure for a group's values, of which there may be none. It may reorder them.
using Aggregate = double (*)(std::span<double> values);

namespace section {
double count(std::span<double> values);
double sum(std::span<double> values);
double mean(std::span<double> values);
double deviation(std::span<double> values);
double median(std::span<double> values);
double lowest(std::span<double> values);
double highest(std::span<double> values);
}  // namespace section

/// Gives the figure to each symbol of the group that traded.
std::unique_ptr<Operator> make_broadcast(const OperatorSetup& setup, Aggregate aggregate);

template <Aggregate Figure>
std::unique_ptr<Operator> make_aggregate(const OperatorSetup& setup) {
  return make_broadcast(setup, Figure);
}

std::unique_ptr<Operator> make_demean(const OperatorSetup& setup);
std::unique_ptr<Operator> make_zscore(const OperatorSetup& setup);
std::unique_ptr<Operator> make_scale(const OperatorSetup& setup);
std::unique_ptr<Operator> make_winsorize(const OperatorSetup& setup);
/// Gives every symbol that traded the value of the lane that the setup's parameter names.
std::unique_ptr<Operator> make_pick(const OperatorSetup& setup);

}  // namespace liushui
