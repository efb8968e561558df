// The part of `Panel` that fills the cache.

#include <algorithm>
#include <map>

#include "engine/panel/computed_columns.h"
#include "engine/panel/delisting.h"
#include "engine/panel/panel.h"
#include "engine/panel/share_counts.h"
#include "engine/panel/transposer.h"

namespace liushui {

Panel::Job Panel::plan_job(const Group& group, std::span<const Column> columns) {
  Job job{&group, {}};
  for (const Column& column : columns) {
    if (!group_has(group, column) || column.origin == Column::Origin::kPersisted) continue;
    const CacheKey key = key_of(group, column);
    if (cache_.claim(key)) {
      ++stats_->files_reused;
      continue;
    }
    job.columns.push_back(column);
    if (column.origin == Column::Origin::kComputed) private_entries_.push_back(cache_.path_of(key));
  }
  // See `SymbolBars::read`.
  std::ranges::stable_partition(job.columns,
                                [](const Column& own) { return own.name == "volume"; });
  if (!has_notes_) {
    std::optional<Blob> notes = cache_.load(notes_key(group), resources_.budget);
    job.needs_notes = !notes;
    if (notes) adopt_notes(group, std::move(*notes));
  }
  return job;
}

std::vector<Column> Panel::lease_new(std::span<const Column> columns) {
  std::vector<Column> fresh;
  std::vector<Path> entries;
  for (const Column& column : columns) {
    if (std::ranges::count(prepared_, column) > 0) continue;
    fresh.push_back(column);
    for (const Group& group : survey_.groups) entries.push_back(path_of(group, column));
  }
  if (!fresh.empty()) leases_.emplace_back(cache_, Hash{salt_, leases_.size()}, entries);
  return fresh;
}

void Panel::remake_missing(std::span<const Column> columns) {
  std::map<std::vector<std::size_t>, std::vector<Column>> by_missing_groups;
  for (const Column& column : columns) {
    if (column.origin != Column::Origin::kPersisted) continue;
    std::vector<std::size_t> missing;
    for (std::size_t index = 0; index < survey_.groups.size(); ++index) {
      const Group& group = survey_.groups[index];
      const bool is_kept =
          held_tiles(group, column) != nullptr || cache_.claim(key_of(group, column));
      ++(is_kept ? stats_->files_reused : stats_->files_built);
      if (!is_kept) missing.push_back(index);
    }
    if (!missing.empty()) by_missing_groups[missing].push_back(column);
  }
  for (const auto& [missing, together] : by_missing_groups) remake_(together, missing);
}

void Panel::prepare(std::span<const Column> columns) {
  const std::scoped_lock lock(shuffling_);
  const std::size_t built_before = stats_->files_built;
  const std::vector<Column> fresh = lease_new(columns);
  std::vector<Job> jobs;
  for (const Group& group : survey_.groups) {
    Job job = plan_job(group, fresh);
    if (job.needs_notes || !job.columns.empty()) jobs.push_back(std::move(job));
  }
  if (!jobs.empty()) run_jobs(jobs);
  if (!has_notes_) {
    has_notes_ = true;
    std::ranges::stable_sort(ex_dates_, {},
                             [](const ExDate& e) { return std::pair(e.row, e.lane); });
    ex_dates_.shrink_to_fit();
    std::ranges::stable_sort(findings_, {}, &Finding::lane);
    findings_.shrink_to_fit();
  }
  remake_missing(fresh);
  prepared_.insert(prepared_.end(), fresh.begin(), fresh.end());
  if (stats_->files_built > built_before) cache_overflows_ = !cache_.trim(Cache::capacity());
}

void Panel::run_jobs(std::vector<Job>& jobs) {
  // A reader seldom needs its worst case, and running short only costs a retry on one thread.
  const std::size_t typical =
      std::min(shuffle_bytes(), row_bytes() + (calendar().size() * 4) + (4 * kMegabyte));
  const std::size_t available = resources_.budget.available();
  const std::size_t threads =
      std::clamp<std::size_t>(available / typical, 1, std::min(resources_.threads, jobs.size()));
  const std::size_t spare = (available / threads) - std::min(available / threads, shuffle_bytes());
  std::mutex adopting;
  resources_.run(jobs.size(), threads, "shuffle",
                 [&](std::size_t index, const Checkpoint& checkpoint) {
                   Job& job = jobs[index];
                   if (!job.needs_notes && job.columns.empty()) return;
                   std::optional<Blob> notes = shuffle(job, spare / 2, checkpoint);
                   const std::scoped_lock lock(adopting);
                   if (notes) adopt_notes(*job.group, std::move(*notes));
                   stats_->files_built += job.columns.size();
                   job = {job.group, {}};
                 });
}

bool Panel::reads_bars(const Column& column, const SymbolSource& source) const {
  if (column.origin == Column::Origin::kDelisting)
    return source.delist_date || has_field(column.name);
  return column.is_stored() || (dataset_.restates() && is_share_count(column));
}

void Panel::add_values(const Column& column, const SymbolSource& source, SymbolBars* bars,
                       Transposer& transposer) const {
  if (column.is_stored()) return transposer.add(bars->read(column.name));
  if (bars != nullptr) bars->ex_dates();  // so that its working memory is free again
  const Scratch<double> scratch(calendar().size(), resources_.budget);
  const std::span<double> values = scratch.span();
  if (column.origin == Column::Origin::kDelisting) {
    read_delisting(source.symbol, bars, column.names.get(), calendar(), rulebook_.calendar(),
                   values);
  } else if (column.table) {
    column.table->read(source.symbol, calendar(), values);
    if (bars != nullptr) restate_share_counts(*bars, *column.table, values);
    // Values outlast a suspension, but a strategy must not rank a symbol that does not exist.
    const auto row_of = [&](Day day) {
      return values.begin() +
             (std::ranges::lower_bound(calendar(), midnight(day)) - calendar().begin());
    };
    std::fill(values.begin(), row_of(source.list_date.value_or(kFirstDay)), kNaN);
    std::fill(row_of(source.delist_date.value_or(kLastDay)), values.end(), kNaN);
  } else {
    dataset_.computed->read(column.name, source.symbol, calendar(), values);
  }
  transposer.add(values);
}

std::optional<Blob> Panel::shuffle(const Job& job, std::size_t spare_bytes,
                                   const Checkpoint& checkpoint) const {
  MemoryBudget& budget = resources_.budget;
  const Group& group = *job.group;
  const TileShape shape{calendar().size(), group.width};
  const bool fits = job.columns.size() * shape.rows * shape.width * sizeof(double) <= spare_bytes;
  const bool opens_files = job.needs_notes || std::ranges::any_of(job.columns, &Column::is_stored);
  Transposer transposer(job.columns.size(), shape, fits, cache_.folder(), budget);
  const BarDays days =
      opens_files && dataset_.is_daily() ? bar_days_of(group, cache_, budget) : BarDays(budget);
  Buffer<SymbolNotes> notes(&budget);
  Buffer<ExDate> ex_dates(&budget);
  Findings findings(&budget);
  for (Lane lane = 0; lane < group.width; ++lane) {
    checkpoint();
    const SymbolSource& source = dataset_.symbols[group.first + lane];
    std::optional<SymbolBars> bars;
    const auto reads = [&](const Column& column) { return reads_bars(column, source); };
    if (opens_files || std::ranges::any_of(job.columns, reads))
      bars.emplace(dataset_, source, rulebook_, calendar(), budget, days.times_of(lane));
    if (bars && job.needs_notes) {
      notes.push_back(bars->notes());
      for (const ExDate& found : bars->ex_dates()) {
        ex_dates.push_back({found.row, lane, found.before, found.after});
      }
      for (const Finding& found : bars->findings()) findings.emplace_back(found).lane = lane;
    }
    for (const Column& column : job.columns) {
      add_values(column, source, bars && reads(column) ? &*bars : nullptr, transposer);
    }
  }
  check_unchanged(dataset_, group);
  for (std::size_t i = 0; i < job.columns.size(); ++i) {
    const CacheKey key = key_of(group, job.columns[i]);
    transposer.write(i, cache_.path_of(key), key.lineage, checkpoint);
  }
  stats_->cells_shuffled += job.columns.size() * shape.rows * shape.width;
  stats_->bytes_spilled += transposer.spilled_bytes();
  if (!job.needs_notes) return std::nullopt;
  Blob blob(budget);
  blob.put<SymbolNotes>(notes);
  blob.put<Finding>(findings);
  blob.put<ExDate>(ex_dates);
  cache_.store(notes_key(group), blob);
  return blob;
}

void Panel::adopt_notes(const Group& group, Blob blob) {
  std::ranges::copy(blob.take<SymbolNotes>(), notes_.data() + group.first);
  for (const Finding& found : blob.take<Finding>())
    findings_.emplace_back(found).lane += static_cast<Lane>(group.first);
  if (!dataset_.restates()) return;
  Buffer<ExDate> found = blob.take<ExDate>();
  for (ExDate& ex_date : found) ex_date.lane += static_cast<Lane>(group.first);
  ex_dates_.insert(ex_dates_.end(), found.begin(), found.end());
}

void Panel::repair(std::size_t group, const Column& column) const {
  const std::scoped_lock lock(shuffling_);
  if (column.origin == Column::Origin::kPersisted) {
    remake_({&column, 1}, {&group, 1});
  } else {
    shuffle({&survey_.groups[group], {column}}, 0, [] {});
  }
  ++stats_->files_repaired;
}

}  // namespace liushui
