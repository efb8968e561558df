#include "engine/panel/survey.h"

#include <algorithm>
#include <iterator>
#include <mutex>

#include "engine/base/version.h"
#include "engine/panel/bar_file.h"
#include "engine/panel/dataset_summary.h"
#include "engine/panel/delisting.h"
#include "engine/panel/fields.h"
#include "engine/panel/stamps.h"
#include "engine/panel/tiles.h"

namespace liushui {
namespace {

std::span<const SymbolSource> sources_of(const Dataset& dataset, const Group& group) {
  return std::span(dataset.symbols).subspan(group.first, group.width);
}

void fingerprint(const Dataset& dataset, Group& group) {
  Hasher lineage;
  Hasher content;
  lineage.add(version()).add(dataset.bar_minutes).add(dataset.prices);
  // The other reading options change nothing that the cache holds.
  lineage.add(dataset.reading.fillers_are_bars).add(dataset.reading.keeps_every_stamp);
  lineage.add(dataset.reading.ignores_ex_dates).add(dataset.has_actions);
  for (const SymbolSource& source : sources_of(dataset, group)) {
    for (Hasher* hasher : {&lineage, &content}) {
      hasher->add(source.symbol).add(std::uint64_t{source.actions.size()});
      for (const CorporateAction& action : source.actions) {
        hasher->add(action.ex_date).add(action.record_date).add(action.pay_date).add(action.cash);
        hasher->add(action.bonus).add(action.transfer).add(action.rights).add(action.rights_price);
        if (!action.has_amounts) hasher->add("no amounts");
      }
    }
    lineage.add(source.list_date.value_or(0)).add(source.delist_date.value_or(0));
    lineage.add(is_delisting_name(source.name));
    content.add(source.list_date.value_or(0)).add(source.delist_date.value_or(0));
    for (const Path* path :
         {&source.file, &source.daily_file, &source.former_file, &source.former_daily_file}) {
      if (path != &source.file && path->empty()) continue;
      const Fingerprint print = fingerprint_of(*path);
      lineage.add(print.lineage);
      content.add(print.content);
    }
  }
  group.lineage = lineage.finish();
  group.content = content.finish();
}

Buffer<Time> scan(const Dataset& dataset, Group& group, BarDays& days, MemoryBudget& budget,
                  const CancelPoint& cancel_point) {
  Buffer<Time> calendar(&budget);
  for (std::size_t member = 0; member < group.width; ++member) {
    cancel_point();
    const SymbolSource& source = dataset.symbols[group.first + member];
    const std::uint64_t bit = std::uint64_t{1} << member;
    BarFile file(dataset, source, budget);
    const Buffer<Time> times = file.distinct_times();
    merge_into(calendar, times, dataset);
    if (dataset.is_daily() && file.is_in_order()) days.add(member, times);
    for (const std::string& field : file.fields()) group.fields[field] |= bit;
    std::size_t bytes = file.working_bytes();
    if (!source.daily_file.empty()) {
      BarFile daily(source.daily_file, true, budget, source.former_daily_file);
      for (const std::string& field : daily.fields()) {
        if (is_session_field(field)) group.fields[field] |= bit;
      }
      constexpr std::size_t kBytesPerDay = 64;
      bytes += (daily.distinct_times().size() * kBytesPerDay) + daily.working_bytes();
    }
    group.file_bytes = std::max(group.file_bytes, bytes);
  }
  constexpr std::size_t kCopiesOfDays = 3;
  group.file_bytes += kCopiesOfDays * days.days() * sizeof(std::uint64_t);
  return calendar;
}

Blob pack(const Group& group, const BarDays& days, std::span<const Time> calendar,
          MemoryBudget& budget) {
  Blob blob(budget);
  days.put(blob);
  std::vector<std::uint64_t> numbers{group.file_bytes};
  for (const auto& entry : group.fields) numbers.push_back(entry.second);
  blob.put<std::uint64_t>(numbers);
  for (const auto& entry : group.fields) blob.put<char>(entry.first);
  blob.put(calendar);
  return blob;
}

Buffer<Time> unpack(Blob blob, Group& group) {
  const BarDays passed_over(blob);
  const Buffer<std::uint64_t> numbers = blob.take<std::uint64_t>();
  group.file_bytes = numbers.at(0);
  for (const std::uint64_t symbols : std::span(numbers).subspan(1)) {
    const Buffer<char> name = blob.take<char>();
    group.fields[{name.begin(), name.end()}] = symbols;
  }
  return blob.take<Time>();
}

CacheKey survey_key(const Group& group) {
  return {"survey", Hasher().add("survey").add(group.lineage).finish()};
}

Buffer<Time> survey_group(const Dataset& dataset, Group& group, const Cache& cache,
                          MemoryBudget& budget, const CancelPoint& cancel_point) {
  fingerprint(dataset, group);
  const CacheKey key = survey_key(group);
  if (std::optional<Blob> cached = cache.load(key, budget))
    return unpack(std::move(*cached), group);
  BarDays days(budget);
  Buffer<Time> calendar = scan(dataset, group, days, budget, cancel_point);
  // If a file changed meanwhile, no later run can ask for this key again.
  cache.store(key, pack(group, days, calendar, budget));
  return calendar;
}

void adopt_fields(const DatasetSummary& summary, Group& group) {
  for (std::size_t member = 0; member < group.width; ++member) {
    for (const std::string& field : summary.fields.at(group.first + member)) {
      group.fields[field] |= std::uint64_t{1} << member;
    }
  }
}

}  // namespace

bool Survey::has_field(std::string_view field) const {
  return std::ranges::any_of(groups,
                             [&](const Group& group) { return group.fields.contains(field); });
}

Survey survey_files(const Dataset& dataset, const Cache& cache, const Resources& resources) {
  Survey survey{{}, Buffer<Time>(&resources.budget)};
  for (std::size_t first = 0; first < dataset.symbols.size(); first += kGroupWidth) {
    survey.groups.push_back({first, std::min(kGroupWidth, dataset.symbols.size() - first)});
  }
  if (dataset.summary) merge_into(survey.calendar, dataset.summary->calendar, dataset);
  if (dataset.summary && dataset.summary->stands_for_files()) {
    for (Group& group : survey.groups) adopt_fields(*dataset.summary, group);
    return survey;
  }
  std::mutex merging;
  resources.run(survey.groups.size(), resources.threads, "survey",
                [&](std::size_t index, bool /*is_alone*/, const CancelPoint& cancel_point) {
                  const Buffer<Time> times = survey_group(dataset, survey.groups[index], cache,
                                                          resources.budget, cancel_point);
                  const std::scoped_lock lock(merging);
                  merge_into(survey.calendar, times, dataset);
                });
  return survey;
}

BarDays bar_days_of(const Group& group, const Cache& cache, MemoryBudget& budget) {
  std::optional<Blob> cached = cache.load(survey_key(group), budget);
  return cached ? BarDays(*cached) : BarDays(budget);
}

void check_unchanged(const Dataset& dataset, const Group& group) {
  Group now{group.first, group.width};
  fingerprint(dataset, now);
  if (now.lineage == group.lineage) return;
  const std::span<const SymbolSource> sources = sources_of(dataset, group);
  fail("One of the files from ", display(sources.front().file), " to ",
       display(sources.back().file.filename()), " changed during the run. Run again.");
}

}  // namespace liushui
