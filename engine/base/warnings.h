#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/time.h"
#include "engine/base/warning_kinds.h"

namespace liushui {

struct WarningCase {
  /// A symbol, or whatever else the case is about. May be empty.
  std::string subject{};
  /// When the case happened, or `kLatest` if it has no date.
  Time time = kLatest;
  std::string detail{};

  std::string text() const;
  bool operator==(const WarningCase&) const = default;
};

/// One kind of thing that an action found amiss.
struct Warning {
  static constexpr std::size_t kCasesShown = 5;

  WarningCode code{};
  std::vector<std::string> arguments{};
  /// How many cases there were.
  std::size_t count = 0;
  /// The first few cases or, for a doubt, all of them.
  std::vector<WarningCase> cases{};

  std::string text() const;
};

/// Ends an action whose result may well be wrong.
class DataError : public Error {
 public:
  explicit DataError(std::vector<Warning> doubts);

  const std::vector<Warning>& doubts() const { return *doubts_; }

 private:
  /// The doubts are shared, so that copying the error cannot throw.
  std::shared_ptr<const std::vector<Warning>> doubts_;
};

/// The names of doubts that may go unmended.
using Accepted = std::set<std::string, std::less<>>;

/// Throws if one of the names is not that of a doubt.
void check_accepted(const Accepted& accepted);

/// What an action assumed and doubted, each kind once.
class Warnings {
 public:
  /// Adds a warning. If there is one with that code and those arguments already, only a doubt's new
  /// cases are added.
  void add(const Warning& warning);
  void add(WarningCode code) { add(Warning{code}); }
  void add(WarningCode code, std::string_view subject, Time time = kLatest,
           std::string_view detail = {});

  /// Every warning, with the doubts first.
  std::vector<Warning> all() const;
  /// Throws a `DataError` with every doubt that is not accepted, if there is one.
  void refuse_doubts(const Accepted& accepted) const;

 private:
  std::vector<Warning> warnings_;
};

}  // namespace liushui
