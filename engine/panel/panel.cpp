#include "engine/panel/panel.h"

#include <algorithm>
#include <bit>
#include <random>
#include <set>

#include "engine/base/text.h"
#include "engine/panel/computed_columns.h"
#include "engine/panel/transposer.h"

namespace liushui {
namespace {

Dataset in_lane_order(Dataset dataset) {
  if (dataset.symbols.empty()) fail("The data set has no symbols.");
  std::set<std::string_view> seen;
  for (SymbolSource& source : dataset.symbols) {
    std::erase_if(source.actions, [&](const CorporateAction& action) {
      return action.ex_date >= source.delist_date.value_or(kLastDay);
    });
    if (!seen.insert(source.symbol).second) fail(source.symbol, " is in the data set twice.");
  }
  if (!dataset.verbatim) std::ranges::sort(dataset.symbols, {}, &SymbolSource::symbol);
  return dataset;
}

std::uint64_t random_word() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>()(random);
}

}  // namespace

Panel::Panel(Dataset dataset, Time until, const Resources& resources)
    : dataset_(in_lane_order(std::move(dataset))),
      resources_(resources),
      cache_(dataset_.cache_dir),
      survey_(survey_files(dataset_, cache_, resources)),
      last_stored_(survey_.calendar.back()),
      salt_(random_word()),
      notes_(lanes(), &resources.budget),
      ex_dates_(&resources.budget) {
  for (const SymbolSource& source : dataset_.symbols) {
    if (dataset_.computed) dataset_.computed->check_source(source.symbol, source.file);
  }
  cut_calendar(until);
  calendar_hash_ = Hasher().add_bytes(std::as_bytes(calendar())).finish();
}

Panel::~Panel() {
  for (const Hash& key : private_entries_) cache_.remove(key);
}

// Cuts at the end of a year, or of a month for minutes, so that nearby end dates share tiles.
void Panel::cut_calendar(Time until) {
  // Forward adjustment is anchored at the last stored bar.
  if (until >= last_stored_ || dataset_.prices == Prices::kForwardFromRaw) return;
  Buffer<Time>& calendar = survey_.calendar;
  const int months = dataset_.is_daily() ? 12 : 1;
  const int month = month_number(day_of(std::max(until, calendar.front())));
  const Time horizon = midnight(first_day_of_month(((month / months) + 1) * months));
  calendar.erase(std::ranges::lower_bound(calendar, horizon), calendar.end());
}

Hash Panel::fingerprint() const {
  Hasher hasher;
  for (const Group& group : survey_.groups) hasher.add(group.content);
  return hasher.finish();
}

std::vector<std::string> Panel::fields() const {
  std::set<std::string> fields;
  for (const Group& group : survey_.groups) {
    for (const auto& entry : group.fields) fields.insert(entry.first);
  }
  return {fields.begin(), fields.end()};
}

bool Panel::has_field(std::string_view field) const {
  return std::ranges::any_of(survey_.groups,
                             [&](const Group& group) { return group.fields.contains(field); });
}

void Panel::require_field(std::string_view field, std::string_view purpose) const {
  for (const Group& group : survey_.groups) {
    const auto found = group.fields.find(field);
    const auto lacking =
        static_cast<std::size_t>(found == group.fields.end() ? 0 : std::countr_one(found->second));
    if (lacking >= group.width) continue;
    fail(display(dataset_.symbols[group.first + lacking].file), " has no '", field,
         "' column, which ", purpose, ". Add the column, or leave that symbol out.");
  }
}

bool Panel::group_has(const Group& group, const Column& column) {
  return column.computed || group.fields.contains(column.name);
}

Hash Panel::key_of(const Group& group, const Column& column) const {
  return Hasher()
      .add("tiles")
      .add(group.lineage)
      .add(calendar_hash_)
      .add(column.name)
      .add(column.computed ? salt_ : 0)
      .finish();
}

Hash Panel::notes_key(const Group& group) const {
  return Hasher().add("notes").add(group.lineage).add(calendar_hash_).finish();
}

std::size_t Panel::row_bytes() const {
  const TileShape shape{calendar().size(), survey_.groups.front().width};
  return (shape.rows * SymbolBars::kBytesPerRow) + Transposer::least_bytes(shape);
}

std::size_t Panel::shuffle_bytes() const {
  return row_bytes() + std::ranges::max(survey_.groups, {}, &Group::file_bytes).file_bytes;
}

std::size_t Panel::survey_bytes() const {
  constexpr std::size_t kCalendarCopies = 5;
  return (survey_.calendar.capacity() * sizeof(Time) * kCalendarCopies) + shuffle_bytes() -
         row_bytes();
}

std::size_t Panel::resident_bytes() const {
  // Until they are found, two ex-dates a year for each symbol; and room for their list to grow.
  const auto years =
      static_cast<std::size_t>(day_of(calendar().back()) - day_of(calendar().front())) / 365;
  const std::size_t expected = dataset_.restates() ? lanes() * (years + 1) * 2 : 0;
  return (survey_.calendar.capacity() * sizeof(Time)) + (lanes() * sizeof(SymbolNotes)) +
         (3 * std::max(expected, ex_dates_.size()) * sizeof(ExDate));
}

Panel::Job Panel::plan_job(const Group& group, std::span<const Column> columns) {
  Job job{&group, {}};
  for (const Column& column : columns) {
    if (!group_has(group, column)) continue;
    const Hash key = key_of(group, column);
    if (cache_.claim(key)) {
      ++stats_.files_reused;
      continue;
    }
    job.columns.push_back(column);
    if (column.computed) private_entries_.push_back(key);
  }
  if (!has_notes_) {
    std::optional<Blob> notes = cache_.load(notes_key(group), resources_.budget);
    job.needs_notes = !notes;
    if (notes) adopt_notes(group, std::move(*notes));
  }
  return job;
}

void Panel::prepare(std::span<const Column> columns) {
  const std::scoped_lock lock(shuffling_);
  std::vector<Job> jobs;
  for (const Group& group : survey_.groups) {
    Job job = plan_job(group, columns);
    if (job.needs_notes || !job.columns.empty()) jobs.push_back(std::move(job));
  }
  if (!jobs.empty()) {
    run_jobs(jobs);
    cache_.trim();
  }
  if (!std::exchange(has_notes_, true)) {
    std::ranges::stable_sort(ex_dates_, {},
                             [](const ExDate& e) { return std::pair(e.row, e.lane); });
    ex_dates_.shrink_to_fit();
  }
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
                   stats_.files_built += job.columns.size();
                   job = {job.group, {}};
                 });
}

std::optional<Blob> Panel::shuffle(const Job& job, std::size_t spare_bytes,
                                   const Checkpoint& checkpoint) const {
  MemoryBudget& budget = resources_.budget;
  const Group& group = *job.group;
  const TileShape shape{calendar().size(), group.width};
  const bool fits = job.columns.size() * shape.rows * shape.width * sizeof(double) <= spare_bytes;
  const bool opens_files = job.needs_notes || !std::ranges::all_of(job.columns, &Column::computed);
  Transposer transposer(job.columns.size(), shape, fits, cache_.folder(), budget);
  Buffer<SymbolNotes> notes(&budget);
  Buffer<ExDate> ex_dates(&budget);
  for (Lane lane = 0; lane < group.width; ++lane) {
    checkpoint();
    const SymbolSource& source = dataset_.symbols[group.first + lane];
    std::optional<SymbolBars> bars;
    if (opens_files) bars.emplace(dataset_, source, rulebook_, calendar(), budget);
    if (bars && job.needs_notes) {
      notes.push_back(bars->notes());
      for (const ExDate& found : bars->ex_dates()) {
        ex_dates.push_back({found.row, lane, found.before, found.after});
      }
    }
    for (const Column& column : job.columns) {
      if (bars && !column.computed) {
        transposer.add(bars->read(column.name));
        continue;
      }
      const Scratch<double> values(shape.rows, budget);
      dataset_.computed->read(column.name, source.symbol, calendar(), values.span());
      transposer.add(values.span());
    }
  }
  check_unchanged(dataset_, group);
  for (std::size_t i = 0; i < job.columns.size(); ++i) {
    const Hash key = key_of(group, job.columns[i]);
    transposer.write(i, cache_.path_of(key), key, checkpoint);
  }
  if (!job.needs_notes) return std::nullopt;
  Blob blob(budget);
  blob.put<SymbolNotes>(notes);
  blob.put<ExDate>(ex_dates);
  cache_.store(notes_key(group), blob);
  return blob;
}

void Panel::adopt_notes(const Group& group, Blob blob) {
  std::ranges::copy(blob.take<SymbolNotes>(), notes_.data() + group.first);
  if (!dataset_.restates()) return;
  Buffer<ExDate> found = blob.take<ExDate>();
  for (ExDate& ex_date : found) ex_date.lane += static_cast<Lane>(group.first);
  ex_dates_.insert(ex_dates_.end(), found.begin(), found.end());
}

void Panel::read(const Column& column, std::size_t first, std::size_t count,
                 ColumnBlock& block) const {
  constexpr int kMostRepairs = 5;
  for (std::size_t index = 0; index < survey_.groups.size(); ++index) {
    const Group& group = survey_.groups[index];
    if (!group_has(group, column)) continue;
    const Hash key = key_of(group, column);
    const Path path = cache_.path_of(key);
    const TileShape shape{calendar().size(), group.width};
    TileRun& run = block.run(index);
    for (int repairs = 0; !run.read(path, key, shape, first, count, block.memory(index));
         ++repairs) {
      if (repairs == kMostRepairs) {
        fail("The cache file ", display(path),
             " cannot be read back after writing it. Check that "
             "disk and the limit on open files, or choose another cache_dir.");
      }
      const std::scoped_lock lock(shuffling_);
      shuffle({&group, {column}}, 0, [] {});
      ++stats_.files_repaired;
    }
  }
}

}  // namespace liushui
