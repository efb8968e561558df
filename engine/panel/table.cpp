#include "engine/panel/table.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/nan.h"
#include "engine/market/code_changes.h"

namespace liushui {
namespace {

/// Daily bars and plain dates are stamped at midnight, but known at the close.
Time known_at(Time stamp) { return time_of_day(stamp) == 0 ? stamp + kMarketClose : stamp; }

std::size_t first_row_from(Time known, std::span<const Time> calendar) {
  return static_cast<std::size_t>(std::ranges::lower_bound(calendar, known, {}, known_at) -
                                  calendar.begin());
}

}  // namespace

double text_code(std::string_view text) {
  return static_cast<double>(Hasher().add(text).finish().low >> 12U);
}

Table::Table(Path scratch_folder, TableFill fill, bool is_condition, std::vector<std::string> texts)
    : spool_(std::move(scratch_folder)),
      fill_(fill),
      is_condition_(is_condition),
      texts_(std::move(texts)),
      lineage_(Hasher().add(fill).finish()) {}

void Table::add(const std::string& symbol, std::span<const Time> times,
                std::span<const double> values) {
  if (times.size() != values.size()) fail("A table needs one value for each date of ", symbol, ".");
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const Time known = known_at(times[i]);
    if (i > 0 && known <= entries.back().known) {
      fail("A table's dates for ", symbol, " do not ascend at ", format_time(times[i]), ".");
    }
    entries.push_back({known, std::isfinite(values[i]) ? values[i] : kNaN});
    if (fill_ != TableFill::kSnapshot) continue;
    const auto place = std::ranges::lower_bound(snapshots_, known);
    if (place == snapshots_.end() || *place != known) snapshots_.insert(place, known);
  }
  const Bytes bytes = std::as_bytes(std::span(entries));
  by_symbol_[current_symbol(symbol)] = {spool_.append(bytes), entries.size()};
  lineage_ = Hasher().add(lineage_).add(symbol).add_bytes(bytes).finish();
}

bool Table::has(const std::string& symbol) const {
  return by_symbol_.contains(current_symbol(symbol));
}

std::span<double> Table::rows_of(Time known, std::span<const Time> calendar,
                                 std::span<double> out) const {
  const std::size_t first = first_row_from(known, calendar);
  std::size_t end = calendar.size();
  if (fill_ == TableFill::kNone) {
    end = first < end && day_of(calendar[first]) == day_of(known) ? first + 1 : first;
  } else if (const auto next = std::ranges::upper_bound(snapshots_, known);
             next != snapshots_.end()) {
    end = first_row_from(*next, calendar);
  }
  return out.subspan(first, end - first);
}

void Table::read(const std::string& symbol, std::span<const Time> calendar,
                 std::span<double> out) const {
  std::ranges::fill(out, kNaN);
  const auto found = by_symbol_.find(current_symbol(symbol));
  if (found == by_symbol_.end()) return;
  // Newest first, so that each row is written once.
  std::array<Entry, 1024> chunk{};
  for (std::size_t end = found->second.count; end > 0;) {
    const std::span<Entry> entries = std::span(chunk).first(std::min(chunk.size(), end));
    end -= entries.size();
    spool_.read(found->second.offset + (end * sizeof(Entry)), std::as_writable_bytes(entries));
    std::ranges::reverse(entries);
    for (const Entry& entry : entries) {
      const std::span<double> rows = rows_of(entry.known, calendar, out);
      std::ranges::fill(rows, entry.value);
      calendar = calendar.first(static_cast<std::size_t>(rows.data() - out.data()));
    }
  }
}

}  // namespace liushui
