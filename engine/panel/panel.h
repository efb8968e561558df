#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/market/rulebook.h"
#include "engine/panel/column.h"
#include "engine/panel/column_block.h"
#include "engine/panel/persisted.h"
#include "engine/panel/survey.h"
#include "engine/panel/symbol_bars.h"

namespace liushui {

class Transposer;

struct PanelStats {
  std::atomic<std::size_t> files_built = 0;
  std::atomic<std::size_t> files_reused = 0;
  std::atomic<std::size_t> files_repaired = 0;
  /// The cells that were shuffled, and the bytes that waited in a scratch file meanwhile.
  std::atomic<std::size_t> cells_shuffled = 0;
  std::atomic<std::size_t> bytes_spilled = 0;
  std::atomic<std::size_t> bytes_read = 0;
};

/// A data set as dates × symbols. Columns are shuffled into the cache when first wanted, and read
/// back by date. `read` may run on any thread, and so may `prepare` after its first call.
class Panel {
 public:
  /// Writes the tiles of persisted columns for some groups, by their positions.
  using Remake = std::function<void(std::span<const Column>, std::span<const std::size_t> groups)>;

  /// Surveys the files. Bars well after `until` are left unread.
  Panel(Dataset dataset, Time until, const Resources& resources);
  /// Some of its groups, in order, with the same calendar and so the same tiles.
  Panel(const Panel& whole, std::span<const std::size_t> groups);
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
  const PanelStats& stats() const { return *stats_; }
  const Resources& resources() const { return resources_; }
  std::span<const Group> groups() const { return survey_.groups; }
  /// Changes whenever one of the files does.
  const Hash& lineage() const { return lineage_; }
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

  /// Needed for persisted columns. `in_memory` may be null; if not, it is read before the cache.
  void set_persisted(Remake remake, const Persisted* in_memory);
  CacheKey key_of(const Group& group, const Column& column) const;
  Path path_of(const Group& group, const Column& column) const {
    return cache_.path_of(key_of(group, column));
  }
  /// Null unless those tiles are persisted in memory.
  const TileRun* held_tiles(const Group& group, const Column& column) const;
  static bool group_has(const Group& group, const Column& column);

  /// By row, then lane. Empty unless the data set restates.
  std::span<const ExDate> ex_dates() const { return ex_dates_; }
  const SymbolNotes& notes(Lane lane) const { return notes_[lane]; }
  /// By lane. These are what the bars alone show; `DoubtFinder` settles them for an action.
  std::span<const Finding> findings() const { return findings_; }
  std::span<const Finding> findings(Lane lane) const;

  /// Reads `count` rows of a prepared column, repairing whatever is lost or damaged.
  void read(const Column& column, std::size_t first, std::size_t count, ColumnBlock& block) const;

 private:
  struct Job {
    const Group* group;
    std::vector<Column> columns;
    bool needs_notes = false;
  };

  void cut_calendar(Time until);
  CacheKey notes_key(const Group& group) const;
  std::vector<Column> lease_new(std::span<const Column> columns);
  void remake_missing(std::span<const Column> columns);
  bool reads_bars(const Column& column, const SymbolSource& source) const;
  /// `bars` is null unless the column reads them.
  void add_values(const Column& column, const SymbolSource& source, SymbolBars* bars,
                  Transposer& transposer) const;
  void repair(std::size_t group, const Column& column) const;
  void renew_leases() const;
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
  Hash lineage_;
  std::vector<Path> private_entries_;
  std::vector<Column> prepared_;
  std::list<Lease> leases_;
  mutable std::atomic<std::chrono::steady_clock::time_point> renewed_ =
      std::chrono::steady_clock::now();
  bool cache_overflows_ = false;
  Remake remake_;
  const Persisted* in_memory_ = nullptr;
  Buffer<SymbolNotes> notes_;
  Buffer<ExDate> ex_dates_;
  Findings findings_;
  bool has_notes_ = false;
  /// One shuffle at a time, since `shuffle_bytes` allows for one.
  mutable std::mutex shuffling_;
  std::shared_ptr<PanelStats> stats_ = std::make_shared<PanelStats>();
};

}  // namespace liushui
