#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/market/rulebook.h"
#include "engine/panel/column.h"
#include "engine/panel/panel_stats.h"
#include "engine/panel/survey.h"

namespace liushui {

class SymbolBars;
class Transposer;

/// The cache entries that one group of symbols lacks.
struct ShuffleJob {
  /// A column, and the entry that its tiles go to.
  struct Output {
    Column column;
    CacheKey key;
  };

  const Group* group = nullptr;
  std::vector<Output> outputs{};
  /// The entry for the symbols' notes, findings and ex-dates, if those are wanted too.
  std::optional<CacheKey> notes_key{};

  bool is_empty() const { return outputs.empty() && !notes_key; }
};

/// Reads bar files symbol by symbol, and writes their columns into the cache as date-major tiles.
class Shuffle {
 public:
  /// Receives a group's notes, findings and ex-dates, in that order, with lanes counted within the
  /// group. It is called from any thread, but one call at a time.
  using NotesHandler = std::function<void(const Group& group, Blob notes)>;

  /// Every argument must outlive this.
  Shuffle(const Dataset& dataset, const Survey& survey, const Cache& cache,
          const Resources& resources, PanelStats& stats)
      : dataset_(dataset), survey_(survey), cache_(cache), resources_(resources), stats_(stats) {}

  /// The memory that reading the largest file takes.
  std::size_t file_bytes() const;
  /// The memory that must be free for any one job.
  std::size_t job_bytes() const { return calendar_bytes() + file_bytes(); }

  /// Runs the jobs on as many threads as the free memory allows.
  void run(std::vector<ShuffleJob> jobs, const NotesHandler& on_notes) const;
  /// Writes one entry again, on this thread and in the least memory.
  void rewrite(const Group& group, ShuffleJob::Output output) const;

 private:
  std::span<const Time> calendar() const { return survey_.calendar; }
  /// The part of a job's memory that grows with the calendar.
  std::size_t calendar_bytes() const;
  /// Returns the notes, if the job asks for them. The columns wait in memory if they fit in
  /// `spare_bytes`, and otherwise in a scratch file.
  std::optional<Blob> run_job(const ShuffleJob& job, std::size_t spare_bytes,
                              const CancelPoint& cancel_point) const;
  bool reads_bars(const Column& column, const SymbolSource& source) const;
  /// Adds one symbol's values of a column. `bars` is null unless the column reads them.
  void add_values(const Column& column, const SymbolSource& source, SymbolBars* bars,
                  Transposer& transposer) const;

  const Dataset& dataset_;
  const Survey& survey_;
  const Cache& cache_;
  const Resources& resources_;
  PanelStats& stats_;
  /// Ex-dates depend only on the built-in ticks, so one cache serves every set of rules.
  Rulebook rulebook_;
};

}  // namespace liushui
