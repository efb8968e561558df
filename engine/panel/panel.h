#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/market/rulebook.h"
#include "engine/panel/column_block.h"
#include "engine/panel/survey.h"
#include "engine/panel/symbol_bars.h"

namespace liushui {

/// A stored field, or an indicator computed outside the engine.
struct Column {
  std::string name;
  bool computed = false;
  bool is_condition = false;

  auto operator<=>(const Column&) const = default;
};

struct PanelStats {
  std::atomic<std::size_t> files_built = 0;
  std::atomic<std::size_t> files_reused = 0;
  std::atomic<std::size_t> files_repaired = 0;
};

/// A data set as dates × symbols. Columns are shuffled into the cache when first wanted, and read
/// back by date. `read` may run on any thread; the rest belongs to the action's own.
class Panel {
 public:
  /// Surveys the files. Bars well after `until` are left unread.
  Panel(Dataset dataset, Time until, const Resources& resources);
  Panel(const Panel&) = delete;
  Panel& operator=(const Panel&) = delete;
  ~Panel();

  /// With its symbols in lane order.
  const Dataset& dataset() const { return dataset_; }
  std::size_t lanes() const { return dataset_.symbols.size(); }
  std::span<const Time> calendar() const { return survey_.calendar; }
  /// The last timestamp in the files, read or not.
  Time last_stored() const { return last_stored_; }
  const Path& scratch_folder() const { return cache_.folder(); }
  const PanelStats& stats() const { return stats_; }
  /// Identifies the files' contents, the listings and the corporate actions.
  Hash fingerprint() const;

  /// The stored fields that at least one file has.
  std::vector<std::string> fields() const;
  bool has_field(std::string_view field) const;
  /// Throws, naming a file that lacks the field and what it is needed for.
  void require_field(std::string_view field, std::string_view purpose) const;

  /// Upper bounds on the memory that the survey took, and that the panel itself comes to hold.
  std::size_t survey_bytes() const;
  std::size_t resident_bytes() const;
  /// The memory that must be free for `prepare`, and for `read` to repair a damaged file.
  std::size_t shuffle_bytes() const;
  /// Shuffles the columns that the cache lacks. The first call also finds the ex-dates.
  void prepare(std::span<const Column> columns);

  /// By row, then lane. Empty unless the data set restates.
  std::span<const ExDate> ex_dates() const { return ex_dates_; }
  const SymbolNotes& notes(Lane lane) const { return notes_[lane]; }

  /// Reads `count` rows of a prepared column, repairing whatever is lost or damaged.
  void read(const Column& column, std::size_t first, std::size_t count, ColumnBlock& block) const;

 private:
  struct Job {
    const Group* group;
    std::vector<Column> columns;
    bool needs_notes = false;
  };

  void cut_calendar(Time until);
  static bool group_has(const Group& group, const Column& column);
  Hash key_of(const Group& group, const Column& column) const;
  Hash notes_key(const Group& group) const;
  Job plan_job(const Group& group, std::span<const Column> columns);
  void run_jobs(std::vector<Job>& jobs);
  /// Returns the notes, if the job asks for them.
  std::optional<Blob> shuffle(const Job& job, std::size_t spare_bytes,
                              const Checkpoint& checkpoint) const;
  void adopt_notes(const Group& group, Blob blob);
  std::size_t row_bytes() const;

  Dataset dataset_;
  Resources resources_;
  Cache cache_;
  /// Ex-dates depend only on the built-in ticks, so one cache serves every set of rules.
  Rulebook rulebook_;
  Survey survey_;
  Time last_stored_;
  Hash calendar_hash_;
  /// Makes the tiles of computed columns this panel's own.
  std::uint64_t salt_;
  std::vector<Hash> private_entries_;
  Buffer<SymbolNotes> notes_;
  Buffer<ExDate> ex_dates_;
  bool has_notes_ = false;
  /// One shuffle at a time, since `shuffle_bytes` allows for one.
  mutable std::mutex shuffling_;
  mutable PanelStats stats_;
};

}  // namespace liushui
