#include <bit>
#include <random>

#include "tests/engine/test_market.h"

namespace liushui {
namespace {

/// Hashes an operator's outputs over seeded rows with gaps, ties, zeros and outliers.
std::string digest_of(const OperatorInfo& info, const LaneKernels& kernels, std::size_t lanes,
                      std::size_t length) {
  MemoryBudget budget;
  const Dataset dataset{.symbols = std::vector<SymbolSource>(
                            lanes, {.symbol = "600000.SH", .file = {}, .list_date = 3})};
  const Rulebook rulebook;
  const auto series = static_cast<std::size_t>(
      std::ranges::count(parameters_of(info), Parameter::Kind::kSeries, &Parameter::kind));
  const auto op = info.make({.kernels = kernels,
                             .budget = budget,
                             .lanes = lanes,
                             .length = length,
                             .inputs = series,
                             .parameter = 0.5,
                             .dataset = &dataset,
                             .rulebook = &rulebook});
  const std::size_t rows_allowed = info.footprint.rows + (info.footprint.rows_per_bar * length);
  EXPECT_LE(budget.peak(), rows_allowed * (lanes + 1) * sizeof(double)) << info.name;
  // Prices in the rules must fit a count of billionths.
  const double outlier = info.name == "_price_limit" ? 1e6 : 1e200;
  std::mt19937 random(3);
  const auto draw = [&] {
    const std::array special{kNaN, 0.0, 1.0, -1.0, outlier};
    return random() % 16 == 0 ? special.at(random() % special.size())
                              : static_cast<double>(random() % 1000) / 7;
  };
  std::vector<std::vector<double>> rows(series + 1, std::vector<double>(lanes));
  std::vector<const double*> inputs;
  for (std::size_t i = 1; i < rows.size(); ++i) inputs.push_back(rows[i].data());
  Presence presence(lanes, kernels, budget);
  std::vector<double> out(lanes);
  Hasher hasher;
  for (Day day = 0; day < 100; ++day) {
    for (std::vector<double>& row : rows) std::ranges::generate(row, draw);
    presence.begin_row(rows[0].data());
    op->compute({midnight(day), rows[0].data(), {}, &presence}, inputs, out.data());
    for (const double value : out)
      hasher.add(std::bit_cast<std::uint64_t>(std::isnan(value) ? kNaN : value));
  }
  return hasher.finish().hex();
}

TEST(Kernels, EveryInstructionSetGivesTheSameBits) {
  for (const OperatorInfo& info : all_operators()) {
    if (info.make == nullptr) continue;
    for (const auto& [lanes, length] :
         {std::pair(1U, 300U), {7U, 4U}, {8U, 12U}, {19U, 5U}, {70U, 9U}}) {
      const std::string expected = digest_of(info, kBaselineKernels, lanes, length);
      for (const InstructionSet& set : supported_instruction_sets()) {
        EXPECT_EQ(digest_of(info, *set.kernels, lanes, length), expected)
            << info.name << " on " << set.name;
      }
    }
  }
}

TEST(Kernels, RankAgreesWithCounting) {
  std::mt19937 random(4);
  MemoryBudget budget;
  for (const std::size_t lanes : {1U, 40U, 300U, 1600U}) {
    std::vector<double> values(lanes);
    // Near neighbours share their leading bits, which the radix sort cannot tell apart.
    std::ranges::generate(values, [&] {
      return static_cast<double>(random() % 21) - 10 + (static_cast<double>(random() % 3) * 1e-12);
    });
    std::vector<double> ranks(lanes);
    find_operator("rank")
        ->make({kBaselineKernels, budget, lanes})
        ->compute({}, std::array{std::as_const(values).data()}, ranks.data());
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const auto below =
          std::ranges::count_if(values, [&](double other) { return other < values[lane]; });
      const auto tied = std::ranges::count(values, values[lane]);
      EXPECT_EQ(ranks[lane],
                static_cast<double>((2 * below) + tied + 1) / 2 / static_cast<double>(lanes));
    }
  }
}

}  // namespace
}  // namespace liushui
