#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/plan/planner.h"

namespace liushui {

/// A stored field that is read for the engine's own use.
struct FieldNeed {
  std::string field;
  /// What needs the field: it completes "which ..." in the error if a file lacks it. It is empty if
  /// the field is optional.
  std::string purpose{};
};

/// What an action knows in advance that it will read. A stream can be asked for more in mid-run.
struct ReadRequest {
  Indicators indicators;
  /// The series that will be read. If there is none, any indicator may be asked for, so all are
  /// computed.
  std::vector<Query> queries{};
  std::vector<FieldNeed> fields{};
  /// Memory to leave for the caller: a fixed part, and a part for each lane.
  std::size_t bytes = 0;
  std::size_t bytes_per_lane = 0;
  /// The rules behind fields such as `up_limit`. If this is null, the data set's are used.
  std::shared_ptr<const Rulebook> rulebook{};
  bool reads_every_row = false;
  bool may_read_all_persisted = false;
};

}  // namespace liushui
