#include "engine/stream/pushdown.h"

#include <algorithm>
#include <cmath>

#include "engine/kernels/windows.h"

namespace liushui {
namespace {

/// What the windows at one depth of nesting need, at the most.
struct Reach {
  std::size_t bars = 0;
  /// The windows must start on a multiple of this many days, or on any row if it is 0.
  std::int64_t epoch = 0;
};

/// What the windows need at each depth of nesting, outermost first.
std::vector<Reach> reaches_of(const Plan& plan, int bars_per_session) {
  std::vector<Reach> reaches;
  std::vector<std::size_t> depths(plan.nodes().size());
  for (NodeId id = depths.size(); id-- > 0;) {
    const Node& node = plan[id];
    std::size_t depth = depths[id];
    if (node.warm_up() != WarmUp::kNone) {
      reaches.resize(std::max(reaches.size(), depth + 1));
      Reach& reach = reaches[depth++];
      reach.bars = std::max(reach.bars, node.length);
      if (node.warm_up() == WarmUp::kSession) reach.epoch = std::max<std::int64_t>(reach.epoch, 1);
      if (node.warm_up() == WarmUp::kEpoch) {
        reach.epoch = std::max(reach.epoch, epoch_days(node.length, bars_per_session));
      }
    }
    for (const NodeId input : node.inputs) depths[input] = std::max(depths[input], depth);
  }
  return reaches;
}

std::size_t start_of_epoch(std::span<const Time> calendar, std::size_t row, std::int64_t days) {
  const Time start = floor_div(day_of(calendar[row]), days) * days * kSecondsPerDay;
  return static_cast<std::size_t>(std::ranges::lower_bound(calendar, start) - calendar.begin());
}

/// Goes back until each symbol that trades from `row` on has had `bars` bars, or all it ever had.
std::size_t rewind(const Panel& panel, std::size_t row, std::size_t bars, MemoryBudget& budget) {
  struct Short {
    Lane lane;
    std::uint32_t bars;
  };
  const std::span<const Time> calendar = panel.calendar();
  Buffer<Short> lanes(&budget);
  lanes.reserve(panel.lanes());
  for (Lane lane = 0; lane < panel.lanes(); ++lane) {
    const SymbolNotes& notes = panel.notes(lane);
    if (notes.first_traded < calendar[row] && calendar[row] <= notes.last_traded) {
      lanes.push_back({lane, static_cast<std::uint32_t>(bars)});
    }
  }
  ColumnBlock closes(kTileRows, panel.lanes(), budget);
  for (std::size_t loaded = row; row > 0 && !lanes.empty();) {
    if (--row < loaded) {
      loaded = row - (row % kTileRows);
      panel.read({"close"}, loaded, row + 1 - loaded, closes);
    }
    for (Short& item : lanes) item.bars -= std::isnan(closes.at(row, item.lane)) ? 0 : 1;
    std::erase_if(lanes, [&](const Short& item) {
      return item.bars == 0 || calendar[row] <= panel.notes(item.lane).first_traded;
    });
  }
  return row;
}

}  // namespace

std::size_t first_row_needed(const Plan& plan, const Panel& panel, std::size_t first,
                             const Runtime& runtime) {
  const auto needs_all = [](const Node& node) { return node.warm_up() == WarmUp::kAllBars; };
  if (!runtime.passes.pushdown || std::ranges::any_of(plan.nodes(), needs_all)) return 0;
  for (const Reach& reach : reaches_of(plan, runtime.setup.bars_per_session)) {
    if (reach.epoch > 0) first = start_of_epoch(panel.calendar(), first, reach.epoch);
    if (reach.bars >= first) return 0;
    if (reach.bars > 0) first = rewind(panel, first, reach.bars, runtime.setup.budget);
  }
  return first;
}

}  // namespace liushui
