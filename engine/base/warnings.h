#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace liushui {

/// What an action assumed: each kind once, with a count and its first few cases.
class Warnings {
 public:
  void add(std::string_view message, std::string_view example = {});
  /// False once further cases will only be counted.
  bool wants_example(std::string_view message) const;
  std::vector<std::string> messages() const;

 private:
  static constexpr std::size_t kMostExamples = 5;

  struct Kind {
    std::string message;
    std::vector<std::string> examples;
    std::size_t count = 0;
  };
  std::vector<Kind> kinds_;
};

}  // namespace liushui
