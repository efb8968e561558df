#include "engine/panel/symbol_bars.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/panel/ex_date_finder.h"
#include "engine/panel/fields.h"

namespace liushui {
namespace {

/// The first row of the first long run of bars on which `side` is steadily 1 or steadily -1.
/// Rows where it is NaN are passed over.
template <class Side>
std::optional<std::size_t> find_persistent(std::size_t rows, Side side) {
  constexpr int kPersistent = 20;
  int length = 0;
  double previous = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double current = side(row);
    if (std::isnan(current)) continue;
    length =
        (length * static_cast<int>(current * previous > 0)) + 1;  // a branch would be a toss-up
    previous = current;
    if (length == kPersistent) return row;
  }
  return std::nullopt;
}

}  // namespace

struct SymbolBars::Daily {
  Daily(const SymbolSource& minutes, bool has_actions, const Rulebook& rulebook,
        MemoryBudget& budget)
      : dataset{.has_actions = has_actions},
        source{.symbol = minutes.symbol,
               .file = minutes.daily_file,
               .actions = minutes.actions,
               .former_file = minutes.former_daily_file},
        bars(dataset, source, rulebook, {}, budget) {}

  Dataset dataset;
  SymbolSource source;
  SymbolBars bars;
};

SymbolBars::SymbolBars(const Dataset& dataset, const SymbolSource& source, const Rulebook& rulebook,
                       std::span<const Time> calendar, MemoryBudget& budget,
                       std::span<const Time> known_times)
    : dataset_(dataset),
      source_(source),
      rulebook_(rulebook),
      budget_(budget),
      file_(dataset, source, budget),
      own_calendar_(calendar.empty() ? file_.distinct_times() : Buffer<Time>(&budget)),
      calendar_(calendar.empty() ? own_calendar_ : calendar),
      traded_(&budget),
      close_(&budget),
      values_(&budget),
      ex_dates_(&budget) {
  if (!file_.has("close")) {
    fail(display(source.file), " has no 'close' column. It has: ", join(file_.fields(), ", "), ".");
  }
  file_.align(calendar_, known_times);
  traded_.resize(calendar_.size());
  close_.resize(calendar_.size());
  values_.resize(calendar_.size());
  find_traded_bars();
}

SymbolBars::~SymbolBars() = default;

void SymbolBars::load(std::string_view field) {
  if (field == loaded_) return;
  loaded_.clear();
  load_into(field, values_);
  loaded_ = field;
}

void SymbolBars::load_into(std::string_view field, std::span<double> out) {
  // A minute file's own `preclose` may be the previous minute's, so the daily one comes first.
  const bool prefers_daily = is_session_field(field) && (!file_.has(field) || field == "preclose");
  if (prefers_daily && daily_bars() != nullptr && daily_bars()->file_.has(field)) {
    load_from_daily_file(field, out);
  } else {
    file_.read(field, out);
  }
}

void SymbolBars::find_traded_bars() {
  file_.read("close", close_);
  std::ranges::transform(close_, traded_.begin(), [](double close) { return !std::isnan(close); });
  if (!dataset_.verbatim && file_.has("tradestatus")) {
    load("tradestatus");
    for (std::size_t row = 0; row < traded_.size(); ++row) {
      if (values_[row] == 0) traded_[row] = 0;
    }
  }
  if (!dataset_.verbatim && file_.has("volume")) drop_sessions_without_volume();
}

void SymbolBars::drop_sessions_without_volume() {
  load("volume");
  const std::span<const double> volume = values_;
  notes_.history = mark_history(calendar_, close_, volume);
  const auto has_volume = [](double value) { return value > 0; };
  for (std::size_t row = 0; row < volume.size(); ++row) {
    if (!std::isnan(close_[row]) || !has_volume(volume[row])) continue;
    notes_.volume_without_close = calendar_[row];
    break;
  }
  // Only a session with a bar that lacks volume needs a closer look.
  for (auto bar = volume.begin();
       (bar = std::find_if_not(bar, volume.end(), has_volume)) != volume.end();) {
    auto first = static_cast<std::size_t>(bar - volume.begin());
    std::size_t end = first + 1;
    const Time start = midnight(day_of(calendar_[first]));
    while (first > 0 && calendar_[first - 1] >= start) --first;
    while (end < volume.size() && calendar_[end] < start + kSecondsPerDay) ++end;
    const std::span<const double> session = volume.subspan(first, end - first);
    if (std::ranges::none_of(session, has_volume)) std::fill_n(&traded_[first], session.size(), 0);
    bar = session.end();
  }
}

SymbolBars* SymbolBars::daily_bars() {
  if (source_.daily_file.empty()) return nullptr;
  if (!daily_) daily_ = std::make_unique<Daily>(source_, dataset_.has_actions, rulebook_, budget_);
  return &daily_->bars;
}

void SymbolBars::load_from_daily_file(std::string_view field, std::span<double> out) {
  SymbolBars& daily = *daily_bars();
  const std::span<const double> by_day = daily.read(field);
  std::size_t day = 0;
  for (std::size_t row = 0; row < calendar_.size(); ++row) {
    const Time wanted = midnight(day_of(calendar_[row]));
    while (day < by_day.size() && daily.calendar_[day] < wanted) ++day;
    out[row] = day < by_day.size() && daily.calendar_[day] == wanted ? by_day[day] : kNaN;
  }
}

std::span<const double> SymbolBars::read(std::string_view field) {
  const bool adjusts = dataset_.derives_prices() && unit_of_field(field) == 1;
  if (adjusts) ex_dates();
  if (field == "close") {
    std::ranges::copy(close_, values_.begin());
  } else {
    load(field);
  }
  loaded_.clear();
  const std::uint8_t* traded = traded_.data();
  for (std::size_t row = 0; row < values_.size(); ++row) {
    const void* absent = std::memchr(traded + row, 0, values_.size() - row);
    if (absent == nullptr) break;
    row = static_cast<std::size_t>(static_cast<const std::uint8_t*>(absent) - traded);
    for (; row < values_.size() && traded[row] == 0; ++row) values_[row] = kNaN;
  }
  if (adjusts) adjust_prices();
  return values_;
}

void SymbolBars::adjust_prices() {
  std::span<const ExDate> left = ex_dates();
  ExDate basis;
  if (dataset_.prices == Prices::kBackwardFromRaw) {
    for (std::size_t row = 0; row < values_.size(); ++row) {
      for (; !left.empty() && left.front().row == row; left = left.subspan(1))
        basis = basis.kept_after(left.front());
      values_[row] = basis.restate(values_[row], 1);
    }
    return;
  }
  for (std::size_t row = values_.size(); row-- > 0;) {
    values_[row] = basis.restate(values_[row], 1);
    for (; !left.empty() && left.back().row == row; left = left.first(left.size() - 1))
      basis = basis.kept_before(left.back());
  }
}

std::span<const ExDate> SymbolBars::ex_dates() {
  if (!std::exchange(has_ex_dates_, true) && (dataset_.restates() || dataset_.derives_prices())) {
    find_own_ex_dates();
    if (SymbolBars* daily = daily_bars()) adopt_daily_ex_dates(*daily);
  }
  return ex_dates_;
}

void SymbolBars::find_own_ex_dates() {
  RatioSources sources{calendar_, traded_, close_, {}, {}, !dataset_.has_actions};
  if (file_.has("factor")) {
    loaded_.clear();
    file_.read("factor", values_);
    sources.factor = values_;
  }
  Buffer<double> preclose(&budget_);
  if (file_.has("preclose")) {
    preclose.resize(calendar_.size());
    load_into("preclose", preclose);
    sources.preclose = preclose;
  }
  FoundExDates found = find_ex_dates(sources, source_, rulebook_, budget_);
  ex_dates_ = std::move(found.ex_dates);
  notes_.unexplained_fall = found.unexplained_fall.value_or(kLatest);
  notes_.rising_preclose = found.rising_preclose.value_or(kLatest);
  notes_.disputed_action = found.disputed_action.value_or(kLatest);
  notes_.has_ratios = dataset_.has_actions || file_.has("preclose") || file_.has("factor") ? 1 : 0;

  const auto first = static_cast<std::size_t>(std::ranges::find(traded_, 1) - traded_.begin());
  if (first < traded_.size() && dataset_.restates() &&
      (file_.has("preclose") || daily_bars() != nullptr)) {
    if (preclose.empty()) load("preclose");
    notes_.first_preclose = (preclose.empty() ? values_ : preclose)[first];
  }
}

// Within the days that it covers, the daily file has the last word.
void SymbolBars::adopt_daily_ex_dates(SymbolBars& daily) {
  if (!daily.file_.has("preclose") && !daily.file_.has("factor")) return;
  const Time from = daily.calendar_.front() + kSecondsPerDay;
  const Time until = daily.calendar_.back() + kSecondsPerDay;
  const auto covered = [&](Time time) { return from <= time && time < until; };
  std::erase_if(ex_dates_, [&](const ExDate& own) { return covered(calendar_[own.row]); });
  const auto first_traded = std::ranges::find(traded_, 1) - traded_.begin();
  for (ExDate ex_date : daily.ex_dates()) {
    const auto row =
        std::ranges::lower_bound(calendar_, daily.calendar_[ex_date.row]) - calendar_.begin();
    if (row <= first_traded || std::cmp_equal(row, calendar_.size())) continue;
    ex_date.row = static_cast<std::uint32_t>(row);
    ex_dates_.push_back(ex_date);
  }
  std::ranges::stable_sort(ex_dates_, {}, &ExDate::row);
  if (covered(notes_.unexplained_fall)) notes_.unexplained_fall = kLatest;
  if (first_traded == std::ssize(traded_)) return;
  auto last_traded = std::ssize(traded_) - 1;
  while (traded_.begin()[last_traded] == 0) --last_traded;
  if (calendar_.begin()[first_traded] >= daily.calendar_.front() &&
      calendar_.begin()[last_traded] < until) {
    notes_.has_ratios = 1;
  }
}

// Vendors adjust prices but not amount and volume, whose quotient then lies outside the bar.
Time SymbolBars::find_adjusted_prices() {
  constexpr double kSlack = 0.002;
  for (const char* field : {"amount", "volume", "low", "high"}) {
    if (!file_.has(field)) return kLatest;
  }
  Buffer<double> average(calendar_.size(), &budget_);
  file_.read("amount", average);
  load("volume");
  for (std::size_t row = 0; row < average.size(); ++row) {
    average[row] = average[row] > 0 && values_[row] > 0 ? average[row] / values_[row] : kNaN;
  }
  const auto beyond = [&](const Buffer<double>& price, double only) {
    return find_persistent(average.size(), [&, only](std::size_t row) {
      const double gap = average[row] - price[row];
      if (std::isnan(gap)) return kNaN;
      const double is_far = std::abs(gap) > kSlack * average[row] ? 1 : 0;
      return std::copysign(gap * only >= 0 ? is_far : 0, gap);
    });
  };
  // Outside the bar implies on one side of the close, which spares most files two more columns.
  if (!beyond(close_, 0)) return kLatest;
  for (const auto& [field, side] : {std::pair("high", 1), std::pair("low", -1)}) {
    load(field);
    if (const auto row = beyond(values_, side)) return calendar_[*row];
  }
  return kLatest;
}

SymbolNotes SymbolBars::notes() {
  const Board board = rulebook_.classify(source_.symbol).board;
  if (dataset_.prices != Prices::kAdjusted && board != Board::kIndex) {
    notes_.looks_adjusted = find_adjusted_prices();
  }
  notes_.last_row = file_.last_time();
  notes_.keeps_suspended_days = file_.has("tradestatus") ? 1 : 0;
  constexpr std::size_t kManyInAYear = 24;
  const auto days = static_cast<std::size_t>(day_of(calendar_.back()) - day_of(calendar_.front()));
  notes_.has_too_many_ex_dates = ex_dates().size() > kManyInAYear * ((days / 365) + 1) ? 1 : 0;
  for (std::size_t row = calendar_.size(); row-- > 0;) {
    if (traded_[row] == 0 && !std::isnan(close_[row])) notes_.keeps_suspended_days = 1;
    if (traded_[row] == 0) continue;
    notes_.first_traded = calendar_[row];
    notes_.last_traded = std::max(notes_.last_traded, calendar_[row]);
    if (close_[row] <= 0) notes_.price_not_positive = calendar_[row];
  }
  return notes_;
}

}  // namespace liushui
