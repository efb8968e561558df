#include "engine/backtest/sweep.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "engine/backtest/setup.h"
#include "engine/plan/schedule.h"
#include "engine/stream/memory_plan.h"

namespace liushui {
namespace {

constexpr std::size_t kLargestTeam = 32;
// So few accounts of so few symbols stay in a core's own cache from bar to bar. That saves more
// than a larger team would, unless its trials compute the same.
constexpr std::size_t kCachedTeam = 8;
constexpr std::size_t kCachedLanes = 640;

struct Trial {
  std::size_t index = 0;
  Strategy* strategy = nullptr;
  std::shared_ptr<const Indicators> scope{};
  std::vector<Query> queries{};
  /// What it adds to a pass, at the most.
  std::size_t bytes = 0;
};
/// Trials that share one pass over the data.
using Team = std::span<const Trial>;

class Sweep {
 public:
  Sweep(const Dataset& dataset, const Rules& rules, const RunOptions& options,
        const TrialCallback& on_result)
      : rules_(rules),
        cash_(Money::of(options.cash)),
        on_result_(on_result),
        budget_(std::make_shared<MemoryBudget>(options.memory_limit)),
        demand_(account_demand(dataset, rules)),
        source_(start_action(dataset, demand_for_close(), options, *budget_).source),
        sessions_(count_sessions()) {}

  void run(std::span<Strategy* const> strategies) {
    for (std::size_t index = 0; index < strategies.size(); ++index) {
      source_->resources().monitor.report("plan", index, strategies.size());
      try {
        admit({index, strategies[index]});
      } catch (const Error& error) {
        on_result_({index, nullptr, error.what(), &error});
      }
    }
    if (trials_.empty()) return;
    const std::size_t threads = count_threads();
    play_all(form_teams(threads), threads);
    // What ran out of memory beside others gets all of it.
    const std::vector<Team> alone = std::exchange(crowded_out_, {});
    is_crowded_ = false;
    play_all(alone, 1);
  }

 private:
  Demand demand_for_close() const {
    Demand demand = demand_;
    demand.queries = {{"close"}};
    return demand;
  }

  std::size_t count_sessions() const {
    const std::span<const Time> calendar = source_->panel().calendar();
    const std::size_t rows = source_->end_row() - source_->first_row();
    const Day days =
        day_of(calendar[source_->end_row() - 1]) - day_of(calendar[source_->first_row()]);
    return source_->panel().dataset().verbatim ? rows
                                               : std::min(rows, static_cast<std::size_t>(days) + 1);
  }

  /// Trials with the same indicators share them, which are checked once.
  std::shared_ptr<const Indicators> scope_of(Indicators indicators) {
    if (indicators.empty()) return nullptr;
    if (!trials_.empty() && trials_.back().scope && *trials_.back().scope == indicators) {
      return trials_.back().scope;
    }
    auto scope = std::make_shared<const Indicators>(std::move(indicators));
    Demand all;
    for (const auto& entry : *scope) all.queries.push_back({entry.first, {}, scope});
    source_->plan(all);
    return scope;
  }

  Demand demand_of(Team team) const {
    Demand demand = demand_for_close();
    for (const Trial& trial : team) {
      demand.queries.insert(demand.queries.end(), trial.queries.begin(), trial.queries.end());
    }
    return demand;
  }

  /// Plans it alone, so that its mistakes are its own, and shuffles what it reads.
  void admit(Trial trial) {
    trial.scope = scope_of(trial.strategy->indicators());
    trial.queries = trial.strategy->queries();
    for (Query& query : trial.queries) query.scope = trial.scope;
    const Plan plan = source_->plan(demand_of({&trial, 1})).plan;
    const MemoryPlan memory(*source_, plan, demand_);
    if (!memory.fits()) memory.refuse();
    source_->prepare(plan);
    const std::size_t lanes = source_->panel().lanes();
    trial.bytes = state_bytes(plan, source_->passes(), lanes) + demand_.bytes +
                  (lanes * demand_.bytes_per_lane) + (sessions_ * sizeof(EquityRow));
    most_columns_ = std::max(most_columns_, plan.columns().size());
    trials_.push_back(std::move(trial));
  }

  Partitioning partitioning() const {
    const std::size_t chosen = source_->options().partition_rows;
    return {chosen > 0 ? std::min(chosen, source_->panel().calendar().size()) : kTileRows};
  }

  std::size_t reader_bytes() const {
    return PartitionReader::bytes(most_columns_, source_->panel().lanes(), partitioning());
  }

  /// A quarter is left for accounts that grow.
  std::size_t room() const {
    const std::size_t available = budget_->available();
    return (available - std::min(available, source_->panel().shuffle_bytes())) / 4 * 3;
  }

  std::size_t count_threads() const {
    const std::size_t largest = std::ranges::max(trials_, {}, &Trial::bytes).bytes + reader_bytes();
    return std::clamp<std::size_t>(room() / largest, 1, source_->resources().threads);
  }

  std::vector<Team> form_teams(std::size_t threads) const {
    const bool is_narrow = source_->panel().lanes() <= kCachedLanes;
    std::vector<Team> teams;
    for (Team left = trials_; !left.empty(); left = left.subspan(teams.back().size())) {
      // They shrink toward the end, so that the threads finish together.
      const std::size_t share = threads == 1 ? left.size() : left.size() / (2 * threads);
      const std::size_t most =
          std::min({kLargestTeam, left.size(), std::max<std::size_t>(share, 1)});
      std::size_t size = 1;
      for (std::size_t bytes = reader_bytes() + left[0].bytes; size < most; ++size) {
        bytes += left[size].bytes;
        if (bytes > room() / threads) break;
        if (is_narrow && size >= kCachedTeam && left[size].queries != left[size - 1].queries) break;
      }
      teams.push_back(left.first(size));
    }
    return teams;
  }

  void play_all(const std::vector<Team>& teams, std::size_t threads) {
    parallel_for(
        teams.size(), threads, source_->resources().monitor, "sweep",
        [&](std::size_t index, const Checkpoint& checkpoint) { settle(teams[index], checkpoint); });
  }

  /// A failure spoils the whole pass, so it is played again in halves until its trial is alone.
  void settle(Team team, const Checkpoint& checkpoint) {
    std::vector<std::shared_ptr<Account>> accounts;
    try {
      accounts = play(team, checkpoint);
    } catch (const Error& error) {
      if (team.size() > 1) {
        settle(team.first(team.size() / 2), checkpoint);
        return settle(team.subspan(team.size() / 2), checkpoint);
      }
      const std::scoped_lock lock(reporting_);
      if (is_crowded_ && dynamic_cast<const MemoryLimitError*>(&error) != nullptr) {
        return crowded_out_.push_back(team);
      }
      return on_result_({team.front().index, nullptr, error.what(), &error});
    }
    const std::scoped_lock lock(reporting_);
    for (std::size_t i = 0; i < team.size(); ++i) on_result_({team[i].index, accounts[i].get()});
  }

  std::vector<std::shared_ptr<Account>> play(Team team, const Checkpoint& checkpoint) {
    Stream stream({source_, source_->plan(demand_of(team)), partitioning()});
    std::vector<std::shared_ptr<Account>> accounts;
    std::deque<Context> contexts;
    std::vector<Context::Seat> seats;
    for (const Trial& trial : team) {
      accounts.push_back(open_account(stream, budget_, cash_, rules_, sessions_));
      contexts.emplace_back(stream, accounts.back(), rules_).set_scope(trial.scope);
      seats.push_back({&contexts.back(), trial.strategy});
    }
    Context::play(stream, seats, checkpoint);
    return accounts;
  }

  const Rules& rules_;
  Money cash_;
  const TrialCallback& on_result_;
  std::shared_ptr<MemoryBudget> budget_;
  Demand demand_;
  std::shared_ptr<Source> source_;
  std::size_t sessions_;
  std::vector<Trial> trials_;
  std::size_t most_columns_ = 0;
  std::mutex reporting_;
  bool is_crowded_ = true;
  std::vector<Team> crowded_out_;
};

}  // namespace

void run_sweep(const Dataset& dataset, std::span<Strategy* const> strategies, const Rules& rules,
               const RunOptions& options, const TrialCallback& on_result) {
  check_run(dataset, rules, options);
  std::optional<Sweep> sweep;
  try {
    sweep.emplace(dataset, rules, options, on_result);
  } catch (const MemoryLimitError&) {
    // That figure leaves out the strategies, so let the first one's plan give its own.
    if (!strategies.empty()) explain_backtest(dataset, *strategies.front(), rules, options);
    throw;
  }
  sweep->run(strategies);
}

}  // namespace liushui
