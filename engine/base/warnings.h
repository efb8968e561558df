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
  std::vector<std::string> messages() const;

 private:
  struct Kind {
    std::string message;
    std::vector<std::string> examples;
    std::size_t count = 0;
  };
  std::vector<Kind> kinds_;
};

}  // namespace liushui
