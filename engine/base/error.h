#pragma once

#include <cstddef>
#include <sstream>
#include <stdexcept>
#include <string>

namespace liushui {

/// Ends an action. The message names the file, symbol or expression, the cause and the mend.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class MemoryLimitError : public Error {
 public:
  MemoryLimitError(const std::string& message, std::size_t needed)
      : Error(message), needed_(needed) {}

  /// The bytes that the plan needs or, in mid-run, the least that would have let it go on.
  std::size_t needed() const { return needed_; }

 private:
  std::size_t needed_;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(12);
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace liushui
