#include "engine/panel/dataset_summary.h"

#include "engine/panel/panel.h"

namespace liushui {

std::vector<std::byte> DatasetSummary::packed_notes() const {
  std::vector<std::byte> packed;
  const auto put = [&](auto items) {
    std::ranges::copy(std::as_bytes(items), std::back_inserter(packed));
  };
  for (Lane lane = 0; lane < notes.size(); ++lane) {
    const std::span<const Finding> of_lane =
        std::ranges::equal_range(findings, lane, {}, &Finding::lane);
    const std::uint64_t count = of_lane.size();
    put(std::span(&notes[lane], 1));
    put(std::span(&count, 1));
    put(of_lane);
  }
  return packed;
}

void DatasetSummary::unpack_notes(std::span<const std::byte> packed) {
  const auto take = [&](auto& item) {
    if (packed.size() < sizeof item) fail("A summary of the data was cut short.");
    std::ranges::copy(packed.first(sizeof item),
                      std::as_writable_bytes(std::span(&item, 1)).begin());
    packed = packed.subspan(sizeof item);
  };
  for (Lane lane = 0; !packed.empty(); ++lane) {
    std::uint64_t count = 0;
    take(notes.emplace_back());
    for (take(count); count > 0; --count) {
      take(findings.emplace_back());
      findings.back().lane = lane;
    }
  }
}

DatasetSummary summarize(const Dataset& dataset, std::size_t memory_limit, std::size_t threads) {
  MemoryBudget budget(memory_limit);
  Monitor monitor;
  Panel panel(dataset, kLatest, {budget, monitor, threads});
  panel.prepare({});
  DatasetSummary summary{{panel.calendar().begin(), panel.calendar().end()}};
  for (const Group& group : panel.groups()) {
    for (std::size_t member = 0; member < group.width; ++member) {
      std::vector<std::string>& fields = summary.fields.emplace_back();
      for (const auto& [field, members] : group.fields) {
        if (((members >> member) & 1U) != 0) fields.push_back(field);
      }
      summary.notes.push_back(panel.notes(static_cast<Lane>(group.first + member)));
    }
  }
  summary.findings.assign(panel.findings().begin(), panel.findings().end());
  return summary;
}

}  // namespace liushui
