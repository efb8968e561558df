#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/liushui.h"

namespace liushui {

using Columns = std::map<std::string, std::vector<double>>;

void write_bars(const Path& path, const std::vector<Time>& times, const Columns& columns);

/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// A folder of bar files with a cache of its own.
class MarketTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Daily bars on the sessions from 2024-03-04 on.
  void add(const std::string& symbol, const Columns& columns) const;
  /// Seeded random walks with late listings, suspensions and ex-dates. `bars_per_session` above 1
  /// makes them hourly.
  void add_random(int symbols, int sessions, int bars_per_session = 1) const;
  Dataset dataset() const;
  Path bars_folder() const { return root_ / "bars"; }
  Path cache_folder() const { return root_ / "cache"; }

 private:
  Path root_;
};

}  // namespace liushui
