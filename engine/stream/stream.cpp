#include "engine/stream/stream.h"

#include <algorithm>

#include "engine/base/nan.h"
#include "engine/stream/memory_plan.h"

namespace liushui {
namespace {

constexpr int kSessionMinutes = 240;

Time last_moment(const ActionOptions& options) {
  if (options.end == kLatest || time_of_day(options.end) != 0) return options.end;
  return options.end + kSecondsPerDay - 1;
}

bool is_available(const Panel& panel, const FieldNeed& need) {
  if (!need.purpose.empty()) panel.require_field(need.field, need.purpose);
  return panel.has_field(need.field);
}

DemandedPlan plan_demand(const Catalog& catalog, const Demand& demand) {
  catalog.panel().require_field("close", "every action reads");
  DemandedPlan result;
  std::vector<Query> queries = demand.queries;
  for (const auto& entry : demand.indicators) queries.push_back({entry.first});
  for (const Query& query : queries)
    result.outputs.emplace_back(query, add_query(result.plan, catalog, query));
  for (const FieldNeed& need : demand.fields) {
    if (is_available(catalog.panel(), need))
      result.plan.add_column({need.field}, catalog.unit_of({need.field}));
  }
  return result;
}

std::size_t user_bytes(const Panel& panel, const Demand& demand) {
  return demand.bytes + (panel.lanes() * (demand.bytes_per_lane + sizeof(double)));
}

}  // namespace

Stream::Stream(const Dataset& dataset, const Demand& demand, const ActionOptions& options,
               MemoryBudget& budget)
    : monitor_(options.progress),
      resources_{budget, monitor_, options.threads > 0 ? options.threads : hardware_threads()},
      instruction_set_(choose_instruction_set()),
      blank_(&budget) {
  DemandedPlan demanded;
  Partitioning partitioning;
  try {
    demanded = open_panel(dataset, demand, options);
    partitioning = shuffle(demanded.plan, demand, options);
  } catch (const MemoryLimitError&) {
    refuse(dataset, demand, options);
  }
  auto& [plan, outputs] = demanded;

  streaming_ = {};
  blank_.assign(lanes(), kNaN);
  next_ = first_;
  pipelines_.push_back(std::make_unique<Pipeline>(std::move(plan), *panel_,
                                                  first_ - std::min<std::size_t>(first_, 1), end_,
                                                  partitioning, operator_setup()));
  catch_up(*pipelines_.front(), next_);
  for (const auto& [query, node] : outputs) {
    if (by_query_.emplace(query, entries_.size()).second)
      entries_.push_back({query, pipelines_.front().get(), node});
  }
}

DemandedPlan Stream::open_panel(const Dataset& dataset, const Demand& demand,
                                const ActionOptions& options) {
  const Stopwatch surveying;
  panel_ = std::make_unique<Panel>(dataset, last_moment(options), resources_);
  stats_.survey_seconds = surveying.seconds();
  select_rows(options);
  catalog_ = std::make_unique<Catalog>(*panel_, demand.indicators);
  return plan_demand(*catalog_, demand);
}

Partitioning Stream::shuffle(const Plan& plan, const Demand& demand, const ActionOptions& options) {
  const MemoryPlan memory(*panel_, plan, user_bytes(*panel_, demand), options);
  memory.check();
  const Stopwatch shuffling;
  has_shuffled_ = true;
  panel_->prepare(plan.columns());
  stats_.shuffle_seconds = shuffling.seconds();
  memory.check();  // now that the ex-dates are counted
  const Partitioning partitioning = memory.partitioning(resources_.threads);
  stats_.partition_rows = partitioning.rows;
  return partitioning;
}

// How much is needed can be told only by going as far again without the limit.
void Stream::refuse(const Dataset& dataset, const Demand& demand, const ActionOptions& options) {
  MemoryBudget unlimited;
  Panel probe(dataset, last_moment(options), {unlimited, monitor_, 1});
  const Plan plan = plan_demand(Catalog(probe, demand.indicators), demand).plan;
  if (has_shuffled_) probe.prepare({});
  MemoryPlan(probe, plan, user_bytes(probe, demand), options).refuse();
}

void Stream::select_rows(const ActionOptions& options) {
  const std::span<const Time> calendar = panel_->calendar();
  const bool whole_days = panel_->dataset().is_daily() && options.start != kEarliest;
  const Time start = whole_days ? midnight(day_of(options.start)) : options.start;
  first_ = static_cast<std::size_t>(std::ranges::lower_bound(calendar, start) - calendar.begin());
  end_ = static_cast<std::size_t>(std::ranges::upper_bound(calendar, last_moment(options)) -
                                  calendar.begin());
  if (first_ < end_) return;
  fail("The date range is empty: there are no bars from ",
       options.start == kEarliest ? "the start" : format_time(options.start), " to ",
       options.end == kLatest ? "the end" : format_time(options.end), " in ",
       display(panel_->dataset().symbols.front().file.parent_path()), ", whose bars run from ",
       format_time(calendar.front()), " to ", format_time(panel_->last_stored()), ".");
}

OperatorSetup Stream::operator_setup() const {
  const int minutes = panel_->dataset().bar_minutes;
  return {.kernels = kernels(),
          .budget = resources_.budget,
          .lanes = lanes(),
          .bars_per_session = minutes > 0 ? std::max(1, kSessionMinutes / minutes) : 1};
}

const Node& Stream::node_of(Series series) const {
  return entries_[series].pipeline->plan().nodes()[entries_[series].node];
}

void Stream::advance() {
  monitor_.report("stream", next_ - first_, end_ - first_);
  for (const std::unique_ptr<Pipeline>& pipeline : pipelines_) pipeline->advance();
  ++next_;
  for (const Entry& entry : entries_) {
    if (entry.history) entry.history->push(entry.pipeline->values(entry.node), ex_dates());
  }
}

void Stream::catch_up(Pipeline& pipeline, std::size_t row) {
  while (pipeline.next_row() < row) {
    monitor_.report("warm-up", pipeline.next_row(), row);
    pipeline.advance();
  }
}

std::unique_ptr<Pipeline> Stream::open_side_pipeline(Plan plan, std::size_t first,
                                                     std::size_t end) {
  panel_->prepare(plan.columns());
  const std::size_t available = resources_.budget.available();
  const std::size_t spare =
      available - std::min(available, panel_->shuffle_bytes() + plan.state_bytes(lanes()));
  const std::size_t rows =
      std::min(rows_that_fit(spare / 4, plan.columns().size(), lanes()), 2 * kTileRows);
  return std::make_unique<Pipeline>(std::move(plan), *panel_, first, end, Partitioning{rows},
                                    operator_setup());
}

Stream::Series Stream::add_late_series(const Query& query, Plan plan, NodeId node) {
  if (plan.nodes()[node].kind == Node::Kind::kColumn) {
    const Column& column = plan.columns()[plan.nodes()[node].column];
    for (const std::unique_ptr<Pipeline>& running : pipelines_) {
      if (const std::optional<NodeId> known = running->plan().find_column(column)) {
        entries_.push_back({query, running.get(), *known});
        return entries_.size() - 1;
      }
    }
  }
  std::unique_ptr<Pipeline> pipeline =
      open_side_pipeline(std::move(plan), next_ - std::min<std::size_t>(next_, 1), end_);
  catch_up(*pipeline, next_);
  pipelines_.push_back(std::move(pipeline));
  entries_.push_back({query, pipelines_.back().get(), node});
  return entries_.size() - 1;
}

Stream::Series Stream::find(const Query& query) {
  if (const auto known = by_query_.find(query); known != by_query_.end()) return known->second;
  Plan plan;
  const NodeId node = add_query(plan, *catalog_, query);
  const Series series = add_late_series(query, std::move(plan), node);
  by_query_.emplace(query, series);
  return series;
}

std::optional<FieldCursor> Stream::find_field(const FieldNeed& need) {
  if (!is_available(*panel_, need)) return std::nullopt;
  Plan plan;
  const NodeId node = plan.add_column({need.field}, catalog_->unit_of({need.field}));
  const Entry& entry = entries_[add_late_series({need.field}, std::move(plan), node)];
  return FieldCursor(*entry.pipeline, entry.node);
}

void Stream::replay(const Query& query, std::size_t first, const RowVisitor& visit) {
  if (first >= next_) return;
  Plan plan;
  const NodeId node = add_query(plan, *catalog_, query);
  const std::unique_ptr<Pipeline> pipeline = open_side_pipeline(std::move(plan), first, next_);
  catch_up(*pipeline, first);
  for (std::size_t row = first; row < next_; ++row) {
    catch_up(*pipeline, row + 1);
    visit(panel_->calendar()[row], pipeline->values(node), pipeline->ex_dates());
  }
}

void Stream::grow_history(Entry& entry, std::size_t rows) {
  // Doubling keeps a window that lengthens every bar from being replayed every bar.
  const std::size_t doubled = std::min(end_, entry.history ? 2 * entry.history->capacity() : 0);
  entry.history.reset();
  const bool has_room = doubled * lanes() * sizeof(double) <= resources_.budget.available() / 2;
  const std::size_t capacity = std::max(rows, has_room ? doubled : 0);
  const int unit = entry.pipeline->plan().nodes()[entry.node].unit.power;
  std::unique_ptr<History> history;
  {
    const Reservation for_repairs(resources_.budget, panel_->shuffle_bytes());
    history = std::make_unique<History>(capacity, lanes(), unit, resources_.budget);
  }
  replay(entry.query, next_ - std::min(next_, capacity),
         [&](Time /*time*/, const double* values, std::span<const ExDate> ex_dates) {
           history->push(values, ex_dates);
         });
  entry.history = std::move(history);
}

std::vector<double> Stream::history(Series series, std::size_t rows) {
  Entry& entry = entries_[series];
  // Room is made for the whole length at once, so that one too long fails now, not years later.
  rows = std::min(rows, end_);
  if (rows == 0) return {};
  if (!entry.history || entry.history->capacity() < rows) grow_history(entry, rows);
  rows = std::min(rows, next_);
  std::vector<double> values(rows * lanes());
  entry.history->copy_last(rows, values.data());
  return values;
}

ActionStats Stream::stats() const {
  ActionStats stats = stats_;
  stats.peak_bytes = resources_.budget.peak();
  stats.symbols = lanes();
  stats.rows = next_ - first_;
  stats.threads = resources_.threads;
  stats.instruction_set = instruction_set_.name;
  for (const std::unique_ptr<Pipeline>& pipeline : pipelines_) {
    for (const Column& column : pipeline->plan().columns()) {
      if (std::ranges::count(stats.columns, column.name) == 0) stats.columns.push_back(column.name);
    }
  }
  stats.tile_files_built = panel_->stats().files_built;
  stats.tile_files_reused = panel_->stats().files_reused;
  stats.tile_files_repaired = panel_->stats().files_repaired;
  stats.stream_seconds = streaming_.seconds();
  return stats;
}

}  // namespace liushui
