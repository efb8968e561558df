#include "engine/research/factor_study.h"

#include <algorithm>
#include <deque>

#include "engine/analysis/factor_tests.h"
#include "engine/base/nan.h"
#include "engine/base/parallel.h"
#include "engine/research/forward_return_tracker.h"

namespace liushui {
namespace {

constexpr std::size_t kMostStudyBytes = 4096 * kMegabyte;
// Each thread has working memory, which the limit must cover on any machine.
constexpr std::size_t kMostStudyThreads = 8;
// With fewer values on a bar, starting a thread costs more than it saves.
constexpr std::size_t kValuesPerStudyThread = 4096;

/// A cross-section with its ranks.
struct RankedRow {
  static constexpr std::size_t kBytesPerLane = sizeof(double) + sizeof(WholeRank);

  RankedRow(std::size_t lanes, MemoryBudget& budget)
      : values(lanes, &budget), ranks(lanes, &budget) {}

  Buffer<double> values;
  Buffer<WholeRank> ranks;
};

/// A factor on one signal. From the entry on, `values` are standardized, and they and `ranks` leave
/// out what could not be bought.
struct FactorRow : RankedRow {
  static constexpr std::size_t kBytesPerLane = RankedRow::kBytesPerLane + sizeof(Quantile);

  FactorRow(std::size_t lanes, MemoryBudget& budget)
      : RankedRow(lanes, budget), quantiles(lanes, &budget) {}

  Buffer<Quantile> quantiles;
};

std::vector<std::size_t> signal_bars(std::span<const Time> times, std::size_t every) {
  std::vector<std::size_t> bars;
  for (std::size_t bar = 0; bar < times.size(); ++bar) {
    const bool ends_session =
        bar + 1 == times.size() || day_of(times[bar + 1]) != day_of(times[bar]);
    if (every == 0 ? ends_session : bar % every == 0) bars.push_back(bar);
  }
  return bars;
}

/// How many signals to keep: those that are open at once, and the one before them, which turnover
/// looks back to.
std::size_t signals_to_keep(std::span<const std::size_t> bars, std::size_t reach) {
  std::size_t most = 0;
  for (std::size_t first = 0, last = 0; last < bars.size(); ++last) {
    while (bars[first] + reach < bars[last]) ++first;
    most = std::max(most, last - first + 1);
  }
  return most + 1;
}

class StudyPass {
 public:
  static void add_needs(ReadRequest& request, const Dataset& dataset, const StudyOptions& study);

  StudyPass(Stream& stream, const StudyOptions& study, const LabelOptions& labels,
            MemoryBudget& budget);

  FactorStudy run();

 private:
  using Signal = std::optional<std::size_t>;

  void allocate_results();
  /// The signal that was given `age` bars ago, if there was one.
  Signal signal_at(std::size_t age) const;
  FactorRow& row_of(std::size_t signal, std::size_t factor) {
    return ring_[((signal % kept_) * series_.size()) + factor];
  }
  std::size_t cell_of(std::size_t signal, std::size_t factor, std::size_t horizon) const {
    return (((signal * series_.size()) + factor) * study_.horizons.size()) + horizon;
  }
  std::span<double> by_quantile(std::vector<double>& figures, std::size_t cell) const {
    return std::span(figures).subspan(cell * study_.quantiles, study_.quantiles);
  }

  /// Takes from the stream whatever the factors need on this bar. Returns false if they need
  /// nothing.
  bool read_bar();
  void read_factors(std::size_t signal);
  /// These three write only to their own factor's rows and figures, so factors can run in parallel.
  void test_factor(std::size_t factor, Ranker& ranker);
  void sort_signal(std::size_t signal, std::size_t factor, Ranker& ranker);
  void score_signal(std::size_t signal, std::size_t factor, std::size_t horizon, Ranker& ranker);

  Stream& stream_;
  const StudyOptions& study_;
  ForwardReturnTracker tracker_;
  FactorStudy result_;
  std::vector<Stream::Series> series_;
  std::size_t kept_ = 0;
  Buffer<FactorRow> ring_;
  std::deque<Ranker> rankers_;

  std::size_t bar_ = 0;
  Signal given_;
  Signal entering_;
  /// For each horizon, the signal whose return ends on this bar.
  std::vector<Signal> ending_;
  std::vector<RankedRow> returns_;
  Buffer<WholeRank> bar_return_ranks_;
  Buffer<WholeRank> has_entered_;
};

void StudyPass::add_needs(ReadRequest& request, const Dataset& dataset, const StudyOptions& study) {
  const int session = dataset.bars_per_session();
  const std::size_t spacing = study.every > 0 ? study.every : static_cast<std::size_t>(session);
  const std::size_t reach =
      ForwardReturnTracker::delay(study.rules) + std::ranges::max(study.horizons);
  const std::size_t rows = ((reach / spacing) + 2) * study.factors.size();
  request.bytes += rows * (sizeof(FactorRow) + 256);  // each array is aligned
  request.bytes_per_lane +=
      (rows * FactorRow::kBytesPerLane) + ((study.horizons.size() + 1) * RankedRow::kBytesPerLane) +
      (std::min(kMostStudyThreads, study.factors.size()) * Ranker::kBytesPerLane);
  for (const std::string& factor : study.factors)
    request.queries.push_back({factor, study.universe});
}

StudyPass::StudyPass(Stream& stream, const StudyOptions& study, const LabelOptions& labels,
                     MemoryBudget& budget)
    : stream_(stream),
      study_(study),
      tracker_(stream, labels, budget),
      ring_(&budget),
      ending_(study.horizons.size()),
      bar_return_ranks_(stream.lanes(), &budget),
      has_entered_(stream.lanes(), &budget) {
  for (const std::string& factor : study.factors)
    series_.push_back(stream.find_numbers({factor, study.universe}));
  allocate_results();

  const std::size_t lanes = stream.lanes();
  kept_ = signals_to_keep(result_.signals, result_.delay + labels.horizon);
  ring_.reserve(kept_ * series_.size());
  while (ring_.size() < kept_ * series_.size()) ring_.emplace_back(lanes, budget);
  while (returns_.size() < study.horizons.size()) returns_.emplace_back(lanes, budget);
  const std::size_t threads = std::min({stream.threads(), kMostStudyThreads, series_.size(),
                                        1 + (series_.size() * lanes / kValuesPerStudyThread)});
  while (rankers_.size() < threads)
    rankers_.emplace_back(
        OperatorSetup{.kernels = stream.kernels(), .budget = budget, .lanes = lanes});
}

void StudyPass::allocate_results() {
  result_.times.assign(tracker_.times().begin(), tracker_.times().end());
  result_.signals = signal_bars(result_.times, study_.every);
  result_.delay = ForwardReturnTracker::delay(study_.rules);
  const std::size_t cells = cell_of(result_.signals.size(), 0, 0);
  const std::size_t bytes = cells * (4 + (2 * study_.quantiles)) * sizeof(double);
  if (bytes > kMostStudyBytes) {
    fail("The figures for ", result_.signals.size(), " dates would take ", format_bytes(bytes),
         ", and the most is ", format_bytes(kMostStudyBytes),
         ". Test fewer dates, as with every=\"session\", or fewer factors or horizons.");
  }
  result_.coverage.assign(result_.signals.size() * series_.size(), kNaN);
  for (auto* figures :
       {&result_.ic, &result_.rank_ic, &result_.last_bar_rank_ic, &result_.mean_returns})
    figures->assign(cells, kNaN);
  for (auto* figures : {&result_.quantile_returns, &result_.turnover})
    figures->assign(cells * study_.quantiles, kNaN);
}

FactorStudy StudyPass::run() {
  Monitor quiet;
  const Task test_share = [this](std::size_t thread, const CancelPoint& /*cancel_point*/) {
    const auto edge = [this](std::size_t i) { return i * series_.size() / rankers_.size(); };
    for (std::size_t factor = edge(thread); factor < edge(thread + 1); ++factor)
      test_factor(factor, rankers_[thread]);
  };
  for (bar_ = 0; bar_ < result_.times.size(); ++bar_) {
    tracker_.advance();
    if (read_bar()) parallel_for(rankers_.size(), rankers_.size(), quiet, "factors", test_share);
  }
  result_.warnings = tracker_.finish();
  result_.stats = stream_.stats();
  return std::move(result_);
}

StudyPass::Signal StudyPass::signal_at(std::size_t age) const {
  if (age > bar_) return std::nullopt;
  const auto found = std::ranges::lower_bound(result_.signals, bar_ - age);
  if (found == result_.signals.end() || *found != bar_ - age) return std::nullopt;
  return static_cast<std::size_t>(found - result_.signals.begin());
}

bool StudyPass::read_bar() {
  given_ = signal_at(0);
  if (given_) read_factors(*given_);
  entering_ = signal_at(result_.delay);
  for (Lane lane = 0; entering_ && lane < has_entered_.size(); ++lane)
    has_entered_[lane] = tracker_.has_entered(lane) ? 1 : 0;

  bool is_any_ending = false;
  for (std::size_t horizon = 0; horizon < ending_.size(); ++horizon) {
    ending_[horizon] = signal_at(result_.delay + study_.horizons[horizon]);
    if (!ending_[horizon]) continue;
    is_any_ending = true;
    tracker_.write_returns(study_.horizons[horizon], returns_[horizon].values);
    rankers_.front().rank(returns_[horizon].values, returns_[horizon].ranks);
  }
  if (is_any_ending) rankers_.front().rank(tracker_.bar_returns(), bar_return_ranks_);
  return given_ || entering_ || is_any_ending;
}

void StudyPass::read_factors(std::size_t signal) {
  for (std::size_t factor = 0; factor < series_.size(); ++factor) {
    const double* values = tracker_.read(series_[factor]);
    Buffer<double>& kept = row_of(signal, factor).values;
    std::ranges::fill(kept, kNaN);
    tracker_.members().for_each([&](Lane lane) {
      if (std::isfinite(values[lane])) kept[lane] = values[lane];
    });
  }
}

void StudyPass::test_factor(std::size_t factor, Ranker& ranker) {
  if (given_) sort_signal(*given_, factor, ranker);
  if (entering_) {
    FactorRow& row = row_of(*entering_, factor);
    std::ranges::copy(ranker.narrow(row.ranks, has_entered_), row.ranks.begin());
    standardize(row.values, row.ranks);
  }
  for (std::size_t horizon = 0; horizon < ending_.size(); ++horizon) {
    if (const Signal signal = ending_[horizon]) score_signal(*signal, factor, horizon, ranker);
  }
}

void StudyPass::sort_signal(std::size_t signal, std::size_t factor, Ranker& ranker) {
  FactorRow& row = row_of(signal, factor);
  const auto count = static_cast<double>(ranker.rank(row.values, row.ranks));
  if (const std::size_t members = tracker_.members().size(); members > 0)
    result_.coverage[(signal * series_.size()) + factor] = count / static_cast<double>(members);
  ranker.assign_quantiles(row.ranks, study_.quantiles, row.quantiles);

  const std::vector<std::size_t>& bars = result_.signals;
  for (std::size_t horizon = 0; horizon < ending_.size(); ++horizon) {
    if (bars.front() + study_.horizons[horizon] > bar_) continue;
    const auto earlier =
        std::ranges::upper_bound(bars, bar_ - study_.horizons[horizon]) - bars.begin() - 1;
    quantile_turnover(row.quantiles, row_of(static_cast<std::size_t>(earlier), factor).quantiles,
                      by_quantile(result_.turnover, cell_of(signal, factor, horizon)));
  }
}

void StudyPass::score_signal(std::size_t signal, std::size_t factor, std::size_t horizon,
                             Ranker& ranker) {
  const FactorRow& row = row_of(signal, factor);
  const RankedRow& returns = returns_[horizon];
  const std::size_t cell = cell_of(signal, factor, horizon);
  const SampleReturns sample = compare_returns(row.values, returns.values, row.ranks);
  result_.mean_returns[cell] = sample.mean;
  result_.rank_ic[cell] = rank_correlation(row.ranks, ranker.narrow(returns.ranks, row.ranks));
  // Ranks tell exactly when one side is flat, which a rounded mean can hide.
  if (!std::isnan(result_.rank_ic[cell])) result_.ic[cell] = sample.correlation;
  result_.last_bar_rank_ic[cell] =
      rank_correlation(row.ranks, ranker.narrow(bar_return_ranks_, row.ranks));
  quantile_means(row.quantiles, returns.values, by_quantile(result_.quantile_returns, cell));
}

}  // namespace

FactorStudy study_factors(const Dataset& dataset, const Indicators& indicators,
                          const StudyOptions& study, const ActionOptions& options) {
  if (study.factors.empty() || study.horizons.empty() || std::ranges::min(study.horizons) == 0)
    fail("A factor analysis needs a factor, and horizons of at least one bar.");
  if (study.quantiles < 2 || study.quantiles > kMostQuantiles)
    fail("quantiles is ", study.quantiles, ", but must be from 2 to ", kMostQuantiles, ".");
  const LabelOptions labels{std::ranges::max(study.horizons), study.universe, study.rules};
  ReadRequest request = ForwardReturnTracker::request(dataset, indicators, labels);
  StudyPass::add_needs(request, dataset, study);
  MemoryBudget budget(options.memory_limit);
  Stream stream(dataset, request, options, budget);
  return StudyPass(stream, study, labels, budget).run();
}

}  // namespace liushui
