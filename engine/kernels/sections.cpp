#include "engine/kernels/sections.h"

#include <algorithm>

#include "engine/base/nan.h"
#include "engine/kernels/groups.h"
#include "engine/kernels/lanes/arithmetic.h"

namespace liushui {
namespace {

std::pair<double, double> exact_sum(std::span<const double> values) {
  double high = 0;
  double low = 0;
  for (const double value : values) scalar::accumulate(high, low, value);
  return {high, low};
}

/// Hands each group's values to `give`, which fills the group's lanes of the output.
class Section : public Operator {
 public:
  explicit Section(const OperatorSetup& setup)
      : groups_(setup), values_(setup.lanes, &setup.budget) {}

  void compute(const Row& row, Inputs inputs, double* out) final {
    std::fill_n(out, values_.size(), kNaN);
    groups_.arrange(inputs);
    groups_.for_each([&](std::span<const Lane> lanes) {
      std::size_t count = 0;
      for (const Lane lane : lanes) {
        values_[count] = inputs[0][lane];
        count += std::isnan(inputs[0][lane]) ? 0 : 1;
      }
      give(std::span(values_).first(count), {lanes, row.close, inputs[0], out});
    });
  }

 protected:
  struct Members {
    std::span<const Lane> lanes;
    const double* close;
    const double* input;
    double* out;
  };

 private:
  virtual void give(std::span<double> values, const Members& members) = 0;

  Groups groups_;
  Buffer<double> values_;
};

class Broadcast final : public Section {
 public:
  Broadcast(const OperatorSetup& setup, Aggregate aggregate)
      : Section(setup), aggregate_(aggregate) {}

 private:
  void give(std::span<double> values, const Members& members) override {
    const double figure = scalar::finite_or_nan(aggregate_(values));
    for (const Lane lane : members.lanes) {
      if (!std::isnan(members.close[lane])) members.out[lane] = figure;
    }
  }

  Aggregate aggregate_;
};

/// A value is clipped, moved by the centre, and divided by the size.
struct Normal {
  double centre = 0;
  double size = 1;
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

template <Normal (*Fit)(std::span<double> values, double parameter)>
class Normalize final : public Section {
 public:
  explicit Normalize(const OperatorSetup& setup) : Section(setup), parameter_(setup.parameter) {}

 private:
  void give(std::span<double> values, const Members& members) override {
    const Normal normal = Fit(values, parameter_);
    const double size = scalar::finite_or_nan(normal.size);
    for (const Lane lane : members.lanes) {
      const double clipped = std::min(std::max(members.input[lane], normal.least), normal.most);
      members.out[lane] = scalar::finite_or_nan((clipped - normal.centre) / size);
    }
  }

  double parameter_;
};

Normal fit_mean(std::span<double> values, double /*parameter*/) { return {section::mean(values)}; }

Normal fit_deviation(std::span<double> values, double /*parameter*/) {
  return {section::mean(values), section::deviation(values)};
}

Normal fit_size(std::span<double> values, double /*parameter*/) {
  for (double& value : values) value = std::abs(value);
  return {.size = section::sum(values)};
}

Normal fit_bounds(std::span<double> values, double deviations) {
  constexpr double kDeviationsPerMad = 1.4826;  // for a normal distribution
  const double median = section::median(values);
  if (!std::isfinite(median)) return {};
  for (double& value : values) value = std::abs(value - median);
  const double reach = deviations * kDeviationsPerMad * section::median(values);
  return reach > 0 ? Normal{.least = median - reach, .most = median + reach} : Normal{};
}

class Pick final : public Operator {
 public:
  explicit Pick(const OperatorSetup& setup)
      : lanes_(setup.lanes), lane_(static_cast<Lane>(setup.parameter)) {}

  void compute(const Row& row, Inputs inputs, double* out) override {
    for (Lane lane = 0; lane < lanes_; ++lane) {
      out[lane] = std::isnan(row.close[lane]) ? kNaN : inputs[0][lane_];
    }
  }

 private:
  std::size_t lanes_;
  Lane lane_;
};

}  // namespace

namespace section {

double count(std::span<double> values) { return static_cast<double>(values.size()); }

double sum(std::span<double> values) {
  const auto [high, low] = exact_sum(values);
  return values.empty() ? kNaN : high + low;
}

double mean(std::span<double> values) {
  const auto [high, low] = exact_sum(values);
  return values.empty() ? kNaN : scalar::quotient(high, low, count(values));
}

double deviation(std::span<double> values) {
  if (values.size() < 2) return kNaN;
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / (count(values) - 1));
}

double median(std::span<double> values) {
  if (values.empty()) return kNaN;
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*std::max_element(values.begin(), middle) + *middle) / 2;
}

double lowest(std::span<double> values) { return values.empty() ? kNaN : std::ranges::min(values); }

double highest(std::span<double> values) {
  return values.empty() ? kNaN : std::ranges::max(values);
}

}  // namespace section

std::unique_ptr<Operator> make_broadcast(const OperatorSetup& setup, Aggregate aggregate) {
  return std::make_unique<Broadcast>(setup, aggregate);
}
std::unique_ptr<Operator> make_demean(const OperatorSetup& setup) {
  return std::make_unique<Normalize<fit_mean>>(setup);
}
std::unique_ptr<Operator> make_zscore(const OperatorSetup& setup) {
  return std::make_unique<Normalize<fit_deviation>>(setup);
}
std::unique_ptr<Operator> make_scale(const OperatorSetup& setup) {
  return std::make_unique<Normalize<fit_size>>(setup);
}
std::unique_ptr<Operator> make_winsorize(const OperatorSetup& setup) {
  return std::make_unique<Normalize<fit_bounds>>(setup);
}
std::unique_ptr<Operator> make_pick(const OperatorSetup& setup) {
  return std::make_unique<Pick>(setup);
}

}  // namespace liushui
