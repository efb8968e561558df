#pragma once

#include <functional>
#include <map>
#include <set>

#include "engine/base/warnings.h"
#include "engine/stream/stream.h"

namespace liushui {

/// Raises the doubts that touch a result: those in bars that were held or traded, and in tables
/// that a decision read.
class DoubtWatch {
 public:
  using IsHeld = std::function<bool(Lane)>;

  DoubtWatch(Stream& stream, Warnings& warnings, MemoryBudget& budget);

  /// Call when the stream has advanced, before anything is traded on that bar.
  void open_bar(const IsHeld& is_held);
  /// Says that an order found no bar to fill on, which matters if the symbol's bars have ended.
  void miss(Lane lane);
  /// For an account that goes on after the last bar: raises the doubts that last until then.
  void carry_on(const IsHeld& is_held);
  /// Call once, with what is held or about to be after the last bar.
  void finish(const IsHeld& is_held);

  /// Says that a decision reads `rows` rows of the series, which end at the current one.
  void read(Stream::Series series, std::size_t rows = 1) {
    if (series >= needs_care_.size() || needs_care_[series] != 0 || rows > reach_ + 1)
      examine(series, rows);
  }

 private:
  struct Watched {
    const Finding* finding = nullptr;
    /// The rows of its first and last bar.
    std::size_t first = 0;
    std::size_t last = 0;
  };
  struct UnseenTable {
    std::string name;
    std::span<const Table::Unseen> rows;
    /// Those before this have been raised, or passed.
    std::size_t next = 0;
  };

  void raise(const Finding& finding, Time now);
  void look(std::size_t row, const IsHeld& is_held);
  bool is_touched(const Watched& watched, std::size_t row) const;
  void examine(Stream::Series series, std::size_t rows);
  void meet(Stream::Series series);
  void warn_about_members(const Column& column);

  Stream& stream_;
  Warnings& warnings_;
  /// Those that have not begun.
  std::span<const Finding> ahead_;
  Buffer<Watched> watched_;
  std::set<const Finding*> raised_;
  /// The doubts that touched nothing.
  Warning untouched_{WarningCode::kDoubtsNotHeld};
  /// How many earlier bars the decisions so far have depended on.
  std::size_t reach_ = 0;
  bool reads_st_ = false;
  /// By series: 0 once it is known to read no table with unseen rows.
  std::vector<std::uint8_t> needs_care_;
  std::map<Stream::Series, std::vector<const Table*>> tables_of_;
  std::map<const Table*, UnseenTable> tables_;
};

}  // namespace liushui
